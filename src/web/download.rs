//! Streams the mail of a search or a change as an mbox. Each chunk is read only when the client
//! wants it, so a slow client holds no thread and little memory.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, LINK};
use axum::response::{IntoResponse, Response};
use tokio::time::sleep;

use super::error::Error;
use super::params::{Params, Search};
use super::{App, AppState, Result};
use crate::limits::{self, MIB};
use crate::search::Refusal;
use crate::{archive, text};

const CHUNK_BYTES: usize = MIB / 8;
/// How long a download waits before it tries again, if the server is busy.
const PAUSE: Duration = Duration::from_millis(200);

/// `/search.mbox`: the mail of all results, or with `limit` of one page of them.
pub async fn results(app: AppState, params: Params) -> Result<Response> {
    let owner = Arc::clone(&app);
    app.read(move |_, view| {
        let (search, most) = (Search::new(&params)?, limits::DOWNLOADED_RESULTS);
        let matches = view.find(&search.query, search.grouping)?;
        let is_paged = params.get("limit").is_some();
        if !is_paged && matches.count()? > most {
            return Err(Error::BadRequest(format!(
                "That is over the limit of {} results in one download. Narrow the query with date:, \
                 or use `listlens search --all --format mbox`.",
                text::grouped(most)
            )));
        }
        let page = matches.page(search.sort(), search.after, if is_paged { search.limit } else { most })?;
        let (mut copies, mut seen) = (Vec::new(), Default::default());
        for hits in page.batches() {
            let hits = hits?;
            let records = hits.iter().flat_map(|hit| hit.records(search.grouping));
            copies.extend(archive::copies_of(records, &mut seen));
        }
        let next = page.next.map(|next| {
            let limit = search.limit.to_string();
            let url = search.url("/search.mbox", &[("limit", &limit), ("after", &next.to_string())]);
            [(LINK, format!("<{url}>; rel=\"next\""))]
        });
        Ok((next, mbox(owner, copies, "results")).into_response())
    })
    .await
}

/// Streams the stored mail with the arrival numbers `copies`. `name` goes into the file's name.
pub(super) fn mbox(app: Arc<App>, copies: Vec<u64>, name: &str) -> Response {
    let start = (app, Arc::<[u64]>::from(copies), 0);
    let chunks = futures_util::stream::try_unfold(start, async |(app, copies, done)| {
        while done < copies.len() {
            match next_chunk(&app, Arc::clone(&copies), done).await {
                Ok((chunk, done)) => return Ok(Some((chunk, (app, copies, done)))),
                Err(Error::Busy | Error::Refused(Refusal::Busy)) => sleep(PAUSE).await,
                // The response then lacks its last chunk, so the client sees that it is cut short.
                Err(error) => {
                    tracing::error!("error: a download is cut short: {error:?}");
                    return Err(io::Error::other(error.message()));
                }
            }
        }
        Ok(None)
    });
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let disposition = format!("attachment; filename=\"listlens-{name}.mbox\"");
    let headers = [(CONTENT_TYPE, "application/mbox"), (CONTENT_DISPOSITION, &disposition)];
    (headers, Body::from_stream(futures_util::StreamExt::fuse(chunks))).into_response()
}

/// Reads the next chunk, which starts at `copies[done]`. Returns it with the new value of `done`.
async fn next_chunk(app: &Arc<App>, copies: Arc<[u64]>, mut done: usize) -> Result<(Bytes, usize)> {
    let _turn = app.downloading.lock().await;
    app.read(move |app, view| {
        let mut chunk = Vec::new();
        while chunk.len() < CHUNK_BYTES && done < copies.len() {
            view.write_copy(copies[done], &mut chunk)?;
            done += 1;
        }
        Ok((app.limit_memory(chunk.into())?, done))
    })
    .await
}
