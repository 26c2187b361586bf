//! The middleware around every route: security headers, limits on time and memory, ETags and the
//! access log. The fallbacks for an unknown path or method are here too.

use std::time::Instant;

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::{MatchedPath, Request};
use axum::http::header::{self, HeaderValue};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::web::{AppState, Error, api};
use crate::{limits, text};

/// Mail is untrusted. If escaping ever fails, this policy still keeps the browser from running or
/// loading anything from it.
const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub async fn security_headers(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-cache"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Limits the total time of a request: receiving its body, waiting in the queue, and its work.
pub async fn time_limit(request: Request, next: Next) -> Response {
    let refuse = error_renderer(request.uri());
    let response = tokio::time::timeout(2 * limits::WORK_TIME, next.run(request)).await;
    response.unwrap_or_else(|_| refuse(Error::Busy))
}

/// Chooses how to render an error: as JSON for the API, and otherwise as a page.
fn error_renderer(uri: &Uri) -> fn(Error) -> Response {
    if uri.path().starts_with("/api/") { api::refuse } else { Error::into_response }
}

pub async fn not_found(uri: Uri) -> Response {
    error_renderer(&uri)(Error::no_page())
}

pub async fn wrong_method(uri: Uri) -> Response {
    let refusal = Error::bad_request("This address does not take that method.");
    (StatusCode::METHOD_NOT_ALLOWED, error_renderer(&uri)(refusal)).into_response()
}

/// Limits the memory of responses that clients have not read yet. A stream counts its own chunks.
pub async fn limit_memory(app: AppState, request: Request, next: Next) -> Response {
    let refuse = error_renderer(request.uri());
    let (head, body) = next.run(request).await.into_parts();
    if body.size_hint().exact().is_none() {
        return Response::from_parts(head, body);
    }
    let bytes = to_bytes(body, usize::MAX).await.map_err(|error| Error::Internal(error.into()));
    match bytes.and_then(|bytes| app.limit_memory(bytes)) {
        Ok(bytes) => Response::from_parts(head, bytes.into()),
        Err(error) => refuse(error),
    }
}

/// Tags a response with a hash of its body, and leaves the body out if the client has it.
pub async fn etag(request: Request, next: Next) -> Response {
    let is_get = request.method() == Method::GET;
    let known = request.headers().get(header::IF_NONE_MATCH).cloned();
    let response = next.run(request).await;
    let is_streamed = response.body().size_hint().exact().is_none();
    if !is_get || is_streamed || response.status() != StatusCode::OK {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let Ok(bytes) = to_bytes(body, usize::MAX).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    // The tag is weak, because the compressed form of the body has the same one.
    let hash = blake3::hash(&bytes).to_hex();
    let hash = &hash[..24];
    head.headers
        .extend(HeaderValue::try_from(format!("W/\"{hash}\"")).map(|tag| (header::ETAG, tag)));
    if known.is_some_and(|known| known.to_str().is_ok_and(|known| known.contains(hash))) {
        head.status = StatusCode::NOT_MODIFIED;
        head.headers.remove(header::CONTENT_LENGTH);
        return Response::from_parts(head, Body::empty());
    }
    Response::from_parts(head, bytes.into())
}

/// Logs and counts a request. The query string is left out, since it may hold a token.
pub async fn observe(app: AppState, request: Request, next: Next) -> Response {
    let (started, method) = (Instant::now(), request.method().clone());
    let path = text::head(request.uri().path(), 300).to_owned();
    let route =
        request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let response = next.run(request).await;
    let (status, elapsed) = (response.status().as_u16(), started.elapsed());
    app.metrics.observe(route, status, elapsed);
    tracing::info!(
        "{:.0} {method} {} {status} {:.1} ms",
        jiff::Timestamp::now(),
        text::inert(&path),
        elapsed.as_secs_f64() * 1e3
    );
    response
}
