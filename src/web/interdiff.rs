//! The interdiff page: what changed between two pushes of a pull request or revision.

use askama::Template;
use axum::extract::Path;
use axum::response::Html;

use super::diff::Hunks;
use super::frame::Frame;
use super::params::Params;
use super::{AppState, Result, link, privacy};
use crate::archive::View;
use crate::change::Change;
use crate::present::wording;
use crate::record::diff;
use crate::text;
use crate::triage::patch::{Interdiff, InterdiffFile, Pushes};

const PAGE_LINES: usize = 5000;
const PAGE_FILES: usize = 300;

#[derive(Template)]
#[template(path = "web/interdiff.html")]
struct Page<'a> {
    frame: Frame,
    change: &'a Change,
    interdiff: &'a Interdiff,
    files: Vec<(&'a InterdiffFile, Hunks)>,
    is_cut: bool,
}

impl Page<'_> {
    /// Each push's number and date.
    fn pushes(&self) -> Vec<(usize, String)> {
        let pushes = self.change.pushes().into_iter();
        pushes.map(|push| (push.number, wording::minute(push.record.date))).collect()
    }

    /// The name, label and selected push of the form's two fields.
    fn ends(&self) -> [(&'static str, &'static str, usize); 2] {
        [("from", "From", self.interdiff.from), ("to", "to", self.interdiff.to)]
    }

    fn whole_url(&self) -> String {
        let Interdiff { change, from, to, .. } = self.interdiff;
        let parameters = [("ref", &*change.to_string()), ("pushes", &format!("{from}..{to}"))];
        link::with("/api/v1/interdiff", &parameters)
    }
}

pub async fn page(app: AppState, Path(name): Path<String>, params: Params) -> Result<Html<String>> {
    app.read(move |app, view| {
        let [from, to] = ["from", "to"].map(|end| params.parsed(end, "a push's number"));
        let change = privacy::change(super::patch::change(view, &name)?);
        let interdiff = compare(view, &change, Pushes { from: from?, to: to? })?;
        let (mut files, mut room) = (Vec::new(), PAGE_LINES);
        for file in interdiff.files.iter().take(PAGE_FILES) {
            let hunks = Hunks::new(diff::numbered_lines(&file.hunks).take(room));
            room -= hunks.len();
            files.push((file, hunks));
        }
        let title = format!("{} push {} to {}", change.id.short(), interdiff.from, interdiff.to);
        let is_cut = room == 0 || interdiff.files.len() > PAGE_FILES;
        let frame = app.frame(view, &title)?;
        Ok(Html(Page { frame, change: &change, interdiff: &interdiff, files, is_cut }.render()?))
    })
    .await
}

/// Compares two pushes, with addresses masked in the result.
pub(super) fn compare(view: &View<'_>, change: &Change, pushes: Pushes) -> Result<Interdiff> {
    let mut interdiff = Interdiff::new(view, change, pushes)?;
    let hunks = interdiff.files.iter_mut().map(|file| &mut file.hunks);
    let doubted = interdiff.doubts.iter_mut().filter_map(|doubt| doubt.text.as_mut());
    hunks.chain(doubted).for_each(privacy::mask_code);
    interdiff.notes.iter_mut().for_each(privacy::mask);
    Ok(interdiff)
}
