//! Private lookups inside an axum app of one's own: it builds a table from its own records, and
//! serves it under `/lookup` to those who are signed in.
//!
//! ```text
//! cargo run --example own_app -- data 127.0.0.1:8080
//! unasked get --url http://127.0.0.1:8080/lookup --token session-of-ada lattice
//! ```

#![allow(unused_crate_dependencies, reason = "the library uses them")]

use std::error::Error;
use std::path::Path;

use axum::Router;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::map_request;
use axum::routing::get;
use tokio::net::TcpListener;
use unasked::{build, mount};

const WORDS: [(&str, &str); 2] =
    [("lattice", "a regular grid of points"), ("cipher", "a way to write in secret")];

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, address] = &arguments[..] else {
        return Err("usage: own_app FOLDER HOST:PORT".into());
    };
    let (app, listener) = (app(folder.as_ref())?, TcpListener::bind(address).await?);
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}

fn app(folder: &Path) -> Result<Router, unasked::Error> {
    // The rows of a database cursor would do as well. Building again later updates the server.
    build::table(folder.join("words"), WORDS, &build::Options::default())?;

    let mut options = mount::Options::default();
    options.rate_limit = Some("600/minute".into());
    let lookups = mount::router([folder], options)?.route_layer(map_request(sign_in));
    Ok(Router::new().route("/", get(async || "The app's own page")).nest("/lookup", lookups))
}

/// Stands for the app's own sessions. The rate limit then follows the user, and not the address.
async fn sign_in(mut request: Request) -> Result<Request, StatusCode> {
    let credentials = request.headers().get(header::AUTHORIZATION);
    if credentials.is_none_or(|it| it != "Bearer session-of-ada") {
        return Err(StatusCode::UNAUTHORIZED);
    }
    request.extensions_mut().insert(mount::ClientName("ada".into()));
    Ok(request)
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_user_who_is_signed_in_can_look_up() {
    use unasked::client::{Client, Options};

    let folder = tempfile::tempdir().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/lookup", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app(folder.path()).unwrap()).into_future());

    assert_eq!(Client::new(&url).unwrap().info().unwrap_err().code(), "unauthorized");
    let mut options = Options::default();
    options.token = Some("session-of-ada".into());
    let words = Client::with_options(&url, options).unwrap().dataset("words").unwrap();
    assert_eq!(words.get("lattice").unwrap().unwrap().bytes, WORDS[0].1.as_bytes());
    assert!(words.get("lettuce").unwrap().is_none());
}
