//! Mail as an mbox. It is read as the client takes it, so a slow one holds no thread and little memory.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Query as Parameters, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use tokio::time::sleep;

use super::asked::{self, Given, Search};
use super::error::Error;
use super::{App, Result};
use crate::archive;
use crate::limits::{self, MIB};
use crate::search::Refusal;
use crate::text;

const PIECE_BYTES: usize = MIB / 8;
/// How long a download waits for room, if the server has none.
const PAUSE: Duration = Duration::from_millis(200);

/// All the results, or with `limit` one page of them.
pub(super) async fn results(
    State(app): State<Arc<App>>,
    Parameters(given): Given,
) -> Result<Response> {
    let owner = Arc::clone(&app);
    app.read(move |_, view| {
        let (search, most) = (Search::new(&given)?, limits::DOWNLOADED_RESULTS);
        let matches = view.find(&search.query, search.grouping)?;
        let is_paged = asked::required(&given, "limit").is_ok();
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
            [(header::LINK, format!("<{url}>; rel=\"next\""))]
        });
        Ok((next, mbox(owner, copies, "results")).into_response())
    })
    .await
}

/// `copies` are arrival numbers.
pub(super) fn mbox(app: Arc<App>, copies: Vec<u64>, name: &str) -> Response {
    let start = (app, Arc::<[u64]>::from(copies), 0);
    let pieces = futures_util::stream::try_unfold(start, async |(app, copies, done)| {
        while done < copies.len() {
            match next_piece(&app, Arc::clone(&copies), done).await {
                Ok((piece, done)) => return Ok(Some((piece, (app, copies, done)))),
                Err(Error::Busy | Error::Refused(Refusal::Crowded)) => sleep(PAUSE).await,
                // The response then ends without its last chunk, which tells the client that it is
                // cut short.
                Err(error) => {
                    tracing::error!("error: a download is cut short: {error:?}");
                    return Err(io::Error::other(error.message()));
                }
            }
        }
        Ok(None)
    });
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let headers = [
        (header::CONTENT_TYPE, "application/mbox".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"listlens-{name}.mbox\"")),
    ];
    (headers, Body::from_stream(futures_util::StreamExt::fuse(pieces))).into_response()
}

/// The mail that follows the first `done` of `copies`, and how many are done after it.
async fn next_piece(app: &Arc<App>, copies: Arc<[u64]>, mut done: usize) -> Result<(Bytes, usize)> {
    let _turn = app.downloading.lock().await;
    app.read(move |app, view| {
        let mut piece = Vec::new();
        while piece.len() < PIECE_BYTES && done < copies.len() {
            view.write_copy(copies[done], &mut piece)?;
            done += 1;
        }
        Ok((app.hold(piece.into())?, done))
    })
    .await
}
