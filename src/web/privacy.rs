//! Masks e-mail addresses in pages, feeds and the API. Only raw mail and patches keep them.

use std::borrow::Cow;

use crate::archive::View;
use crate::change::Change;
use crate::change::failure::Occurrences;
use crate::record::{Body, Kind, Record, bot};
use crate::text;
pub(super) use crate::text::masked;
use crate::words::TextField;

pub(super) fn mask(text: &mut String) {
    if let Cow::Owned(changed) = masked(text) {
        *text = changed;
    }
}

pub(super) fn mask_code(code: &mut String) {
    if let Cow::Owned(changed) = text::masked_code(code) {
        *code = changed;
    }
}

/// Loads a record's text, with addresses masked and control characters made harmless.
pub(super) fn body(view: &View<'_>, record: &Record) -> anyhow::Result<Body> {
    let mut body = view.body(record)?;
    let text =
        if record.is_generated() { bot::without_colour(&body.text) } else { (&body.text).into() };
    body.text = text::inert(&text).into_owned();
    let attached = body.attachments.iter_mut().map(|attachment| &mut attachment.text);
    attached.chain([&mut body.text]).for_each(mask);
    mask_code(&mut body.hunk);
    for patch in &mut body.patches {
        patch.files.iter_mut().for_each(|file| mask_code(&mut file.hunks));
        [&mut patch.title, &mut patch.message].into_iter().for_each(mask);
    }
    Ok(body)
}

/// Masks a passage of a record's indexed text, for a search snippet.
pub(super) fn passage<'t>(record: &Record, field: TextField, text: &'t str) -> Cow<'t, str> {
    match field {
        TextField::Added => text::masked_code(text),
        TextField::Hunk if record.kind != Kind::Message => text::masked_code(text),
        TextField::Log => masked(&text::inert(&bot::without_colour(text))).into_owned().into(),
        _ => masked(&text::inert(text)).into_owned().into(),
    }
}

pub(super) fn change(mut change: Change) -> Change {
    mask(&mut change.title);
    for link in &mut change.links {
        let name = link.author.as_mut().and_then(|author| author.name.as_mut());
        link.title.iter_mut().chain(name).chain([&mut link.evidence]).for_each(mask);
    }
    for record in &mut change.records {
        let failures = record.bot.iter_mut().flat_map(|bot| &mut bot.failures);
        let errors = failures.filter_map(|failure| Some(&mut failure.error.as_mut()?.message));
        [&mut record.title].into_iter().chain(&mut record.actor.name).chain(errors).for_each(mask);
    }
    change
}

pub(super) fn occurrences(mut occurrences: Occurrences) -> Occurrences {
    for hit in &mut occurrences.hits {
        mask(&mut hit.title);
        hit.failure.error.iter_mut().for_each(|error| mask(&mut error.message));
    }
    occurrences
}
