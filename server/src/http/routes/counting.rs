//! Logs and counts every request, by its route and never by its path.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;

use super::app::App;
use super::target::dataset_of;
use crate::http::observe;
use crate::http::problem::Problem;

pub(super) async fn count(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let route = parts.extensions.get().map_or("other", MatchedPath::as_str).to_owned();
    // Only a dataset in service is named, so that a client cannot make up labels.
    let dataset = dataset_of(&mut parts, &app).await.map(|hosted| hosted.name.clone());
    let start = Instant::now();
    let response = next.run(Request::from_parts(parts, body)).await;
    let (status, elapsed) = (response.status().as_u16(), start.elapsed());
    let problem = response.extensions().get().map(Problem::code);
    tracing::debug!(route, dataset, status, problem, ms = elapsed.as_millis() as u64, "request");
    observe::request(route, dataset.unwrap_or_default(), status, elapsed);
    response
}
