//! `--web`: a folder of static files, apart from those that must stay secret.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tower::ServiceExt;
use tower_http::services::fs::{Backend, DefaultServeDirFallback, ServeDir, TokioBackend};

use super::caching::{FOR_EVER, REVALIDATE};
use crate::dataset::KeyFile;
use crate::http::options::Policy;
use crate::http::problem::Problem;

/// Lists the files and folders that stay hidden even if they lie inside. Datasets come and go.
pub(crate) type Secrets = Arc<dyn Fn() -> Vec<PathBuf> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct WebFolder {
    files: ServeDir<DefaultServeDirFallback, PublicFiles>,
    policy: Policy,
}

impl WebFolder {
    pub fn new(folder: &Path, policy: Policy, secrets: Secrets) -> Result<Self> {
        let root = std::path::absolute(folder)
            .with_context(|| format!("cannot serve the folder {}", folder.display()))?;
        ensure!(root.is_dir(), "--web takes a folder, and {} is not one", folder.display());
        let files = PublicFiles { root: root.as_path().into(), secrets };
        let files = ServeDir::with_backend(root, files).precompressed_br().precompressed_gzip();
        Ok(Self { files, policy })
    }

    pub async fn respond(self, request: Request) -> Response {
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            return Problem::not_found().into_response();
        }
        let lasting = is_named_by_hash(request.uri().path());
        let Ok(response) = self.files.oneshot(request).await;
        if response.status() == StatusCode::NOT_FOUND {
            return Problem::not_found().into_response();
        }
        let headers = [
            (header::CACHE_CONTROL, if lasting { FOR_EVER } else { REVALIDATE }),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        let policy = self.policy.0.map(|policy| [(header::CONTENT_SECURITY_POLICY, policy)]);
        let mut response = (headers, policy, response.map(Body::new)).into_response();
        if let Some(media_type) = response.headers_mut().get_mut(header::CONTENT_TYPE)
            && let Ok(name) = media_type.to_str()
            && name.starts_with("text/")
            && let Ok(with_charset) = HeaderValue::try_from(format!("{name}; charset=utf-8"))
        {
            *media_type = with_charset;
        }
        response
    }
}

/// Whether a path is a bundler's `/assets/NAME-HASH.EXT`, whose contents never change.
fn is_named_by_hash(path: &str) -> bool {
    let stem = path.strip_prefix("/assets/").and_then(|name| name.rsplit_once('.'));
    let ending = stem.and_then(|(stem, _)| stem.as_bytes().last_chunk::<9>());
    // Eight characters could be a word or a date, but those have no capital after the first.
    matches!(ending, Some([b'-', _, rest @ ..]) if rest.iter().any(u8::is_ascii_uppercase))
}

/// The file system as visitors may see it. Every file that is sent is opened through here,
/// including index pages and precompressed files.
#[derive(Clone)]
struct PublicFiles {
    root: Arc<Path>,
    secrets: Secrets,
}

impl PublicFiles {
    /// Where a path leads, if that is inside the folder and neither hidden nor secret. Links
    /// are followed anew each time, since a deployment may switch them.
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let is_hidden = |part: Component| {
            part.as_os_str().as_encoded_bytes().starts_with(b".")
                && part.as_os_str() != ".well-known"
        };
        let real = path.canonicalize().ok()?;
        let mut secrets =
            (self.secrets)().into_iter().filter_map(|secret| secret.canonicalize().ok());
        let public = !path.strip_prefix(&self.root).ok()?.components().any(is_hidden)
            && real.starts_with(self.root.canonicalize().ok()?)
            && !secrets.any(|secret| real.starts_with(secret))
            && (real.is_dir() || real.is_file() && !KeyFile::is_one(&real));
        public.then_some(real)
    }

    fn with_resolved<T: 'static>(
        &self,
        path: PathBuf,
        act: fn(PathBuf) -> Pending<T>,
    ) -> Pending<T> {
        let files = self.clone();
        Box::pin(async move {
            let real = tokio::task::spawn_blocking(move || files.resolve(&path)).await?;
            act(real.ok_or(io::ErrorKind::NotFound)?).await
        })
    }
}

type Pending<T> = Pin<Box<dyn Future<Output = io::Result<T>> + Send>>;

impl Backend for PublicFiles {
    type File = <TokioBackend as Backend>::File;
    type Metadata = std::fs::Metadata;
    type OpenFuture = Pending<Self::File>;
    type MetadataFuture = Pending<Self::Metadata>;

    fn open(&self, path: PathBuf) -> Self::OpenFuture {
        self.with_resolved(path, |real| TokioBackend.open(real))
    }

    fn metadata(&self, path: PathBuf) -> Self::MetadataFuture {
        self.with_resolved(path, |real| TokioBackend.metadata(real))
    }
}
