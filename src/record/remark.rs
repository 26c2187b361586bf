//! Reads whom a comment names, whether it asks them for something, and whether it approves or
//! objects.
//!
//! Every `@login` outside quotes and code is kept. Wording only sorts those who are asked for
//! something from the others, so a wrong guess here never hides a mention.

use regex::regex;

use super::bot::Tool;
use super::model::{Body, CommentKind, Kind, Record, Remark};
use super::quote;
use crate::text;

/// GitHub notifies no more than this many.
const MAX_NAMES: usize = 50;
const SEARCHED_BYTES: usize = 64 * 1024;

impl Remark {
    pub(super) fn of(record: &Record, body: &Body) -> Self {
        // The bot that opens a backport asks the original's reviewer about it.
        let is_of_a_backport = record.bot.as_ref().is_some_and(|bot| bot.tool == Tool::Backport);
        if !record.is_discussion() && record.kind != Kind::Pr && !is_of_a_backport {
            return Self::default();
        }
        let prose = own_prose(&body.text);
        let mut mentions = mentions(&prose);
        mentions.sort_by_key(|mention| !mention.is_request);
        let mut remark = Self::default();
        for Mention { login, is_request, .. } in mentions {
            let is_new = !remark.named().any(|known| known.eq_ignore_ascii_case(login));
            if is_new && remark.named().count() < MAX_NAMES {
                let list = if is_request { &mut remark.asks } else { &mut remark.mentions };
                list.push(login.to_owned());
            }
        }
        let names_people = !remark.asks.is_empty() || !remark.mentions.is_empty();
        remark.comment_kind = comment_kind(&prose, record.kind == Kind::Comment, names_people);
        remark
    }

    /// Everyone whom the comment names, whether or not it asks them for something.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.asks.iter().chain(&self.mentions).map(String::as_str)
    }
}

fn comment_kind(prose: &str, is_plain_comment: bool, names_people: bool) -> CommentKind {
    let assent = regex!(
        r"(?i-u)^\s*(still )?(lgtm|lg|looks good( to me)?)\s*($|[.,!]|with|modulo|thank|now|again)"
    );
    let resignation = regex!(
        r"(?i-u)\b(I(?u:.){0,3} (can(?u:.)?t|cannot|won(?u:.)?t be able to|(am )?not able to) review|(removing|unassigning|remove) myself|not the right (person|reviewer)|I resign|stepping (down|back))"
    );
    let objection = regex!(
        r"(?i-u)^\s*(wait|actually|sorry)\b(?u:.)*\b(wrong|incorrect|broken)\b|\b((do not|don(?u:.)?t|should(n(?u:.)?t| not)) (be )?(land|merge)|hold off|(this|it) (now )?(miscompiles|breaks|crashes)|(retract|withdraw|revok)\w* my|tak\w+ back my)"
    );
    let is_ping = regex!(r"(?i-u)^\s*(gentle |friendly )?ping\b").is_match(prose);
    let says_little = prose.split_whitespace().filter(|word| !word.contains('@')).count() <= 8;
    match () {
        () if objection.is_match(prose) => CommentKind::Objection,
        () if assent.is_match(prose) && !prose.contains(" but ") => CommentKind::Assent,
        () if resignation.is_match(prose) => CommentKind::Resignation,
        () if is_plain_comment && says_little && (is_ping || names_people) => CommentKind::Referral,
        () => CommentKind::Other,
    }
}

/// The words of `text` that are addressed to `login`.
pub fn addressed_to(text: &str, login: &str) -> Option<String> {
    let prose = own_prose(text);
    let theirs = mentions(&prose).into_iter().filter(|it| it.login.eq_ignore_ascii_case(login));
    theirs.min_by_key(|mention| !mention.is_request).map(|mention| mention.words.to_owned())
}

fn own_prose(text: &str) -> String {
    let (own, _) = quote::separate(text::head(text, SEARCHED_BYTES));
    let not_prose = regex!(r"(?s)```.*?(```|\z)|~~~.*?(~~~|\z)|<!--.*?-->|`[^`\n]*@[^`\n]*`");
    not_prose.replace_all(&own, "…").into_owned()
}

struct Mention<'a> {
    login: &'a str,
    /// The sentence with the mention. If that only greets or thanks them, the next few sentences
    /// too.
    words: &'a str,
    is_request: bool,
}

fn mentions(prose: &str) -> Vec<Mention<'_>> {
    let sentence = regex!(r"(?s)\S.*?([.?!]+(\s|\z)|\n|\z)");
    let sentences = Vec::from_iter(sentence.find_iter(prose));
    let mut mentions = Vec::new();
    for (nth, own) in sentences.iter().enumerate().filter(|(_, it)| it.as_str().contains('@')) {
        let (before, sentence) = (&prose[..own.start()], own.as_str());
        let is_indented_code = before.ends_with("    ") || before.ends_with('\t');
        let logins = if is_indented_code { Vec::new() } else { logins(sentence) };
        let greeting = regex!(r"(?i)^([^a-z0-9]|@[a-z0-9_-]+|hi|hello|hey|thanks?|you|and)*$");
        let only_addresses = greeting.is_match(sentence);
        let following =
            sentences[nth + 1..].iter().take(3).take_while(|it| !it.as_str().contains('@'));
        let end = following.last().filter(|_| only_addresses).map_or(own.end(), |last| last.end());
        let words = prose[own.start()..end].trim_end();
        for (at, login) in logins {
            mentions.push(Mention { login, words, is_request: is_request(words, &sentence[..at]) });
        }
    }
    mentions
}

/// Each login in a sentence, with the offset of its `@`.
fn logins(sentence: &str) -> Vec<(usize, &str)> {
    let mention = regex!(r"(?-u)@([A-Za-z0-9][A-Za-z0-9_-]*(?:\.[a-z]+\b)?)");
    let found = mention.captures_iter(sentence).filter_map(|found| {
        let (whole, login) = (found.get_match(), found.get(1)?);
        let (before, after) = (&sentence[..whole.start()], &sentence[whole.end()..]);
        let is_address = before.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let is_team =
            after.starts_with('/') && !after.starts_with("/@") && !after.starts_with("/ ");
        let is_ir = after.starts_with('(') || after.starts_with(" =") || before.ends_with("ptr ");
        (!is_address && !is_team && !is_ir).then_some((whole.start(), login.as_str()))
    });
    found.take(MAX_NAMES).collect()
}

/// Whether `words` ask something of the person whose mention follows `before`.
fn is_request(words: &str, before: &str) -> bool {
    let only_informs = regex!(r"(?i-u)\b(awareness|visibility|fyi|heads[ -]up)\b");
    let asks = regex!(
        r"(?i-u)\?|\b(cc|ping\w*|please|pls|ptal|wdyt|thoughts|(a|another) (\w+ )?(look|round|pass)|(can|could|would) you|your (\w+ )?(opinion|input|feedback)|as (a )?reviewers?|(for|to|re-?) ?review|let me know|ready)\b"
    );
    let before = &before[before.floor_char_boundary(before.len().saturating_sub(40))..];
    let is_credited = regex!(r"(?i-u)\b(thanks to|by|from) $").is_match(before)
        && !before.ends_with("reviewed by ");
    let acknowledges = regex!(r"(?i-u)\b(thanks?|thx|done|fixed|addressed|sorry|congrat\w*)\b");
    let is_addressed = !before.contains(|c: char| c.is_alphanumeric()) || before.starts_with('@');
    !is_credited
        && (!only_informs.is_match(words) || words.contains('?'))
        && (asks.is_match(words) || is_addressed && !acknowledges.is_match(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wording_sorts_those_who_are_named_and_drops_none() {
        use CommentKind::*;
        for (text, asks, mentions, comment_kind) in [
            ("cc @amoss, @bo-lind", "amoss bo-lind", "", Referral),
            ("cc @amoss for awareness", "", "amoss", Referral),
            ("hello @amoss", "", "amoss", Referral),
            (
                "Hi @bo,\n\nCould you please review this patch, when you have the time?",
                "bo",
                "",
                Other,
            ),
            ("Could this be reviewed by @bo?", "bo", "", Referral),
            ("Adding @bo as a reviewer.", "bo", "", Referral),
            ("@bo Addressed your comments, ready for another round.", "bo", "", Referral),
            ("@amoss/@bo any thoughts?", "amoss bo", "", Referral),
            ("@amoss this fold looks wrong to me when the shift is by zero.", "amoss", "", Other),
            (
                "Thanks @amoss! @bo could you land it for me? I have no access.",
                "bo",
                "amoss",
                Other,
            ),
            ("@amoss thanks, done.", "", "amoss", Referral),
            ("Reported by @amoss. Is it right?", "", "amoss", Referral),
            ("> @amoss PTAL\n\nWhy?", "", "", Other),
            ("Is `@g` or call @f(i8 0) meant?\n```\n@amoss\n```\n@h = global i8 0", "", "", Other),
            ("ping @llvm/reviewers, ada@example.org", "", "", Referral),
            ("LGTM, thanks.", "", "", Assent),
            ("LGTM, but wait for Bo.", "", "", Other),
            ("Wait, please don’t land this.", "", "", Objection),
            ("I can't review this.", "", "", Resignation),
        ] {
            let record = Record { kind: Kind::Comment, ..Record::default() };
            let remark = Remark::of(&record, &Body { text: text.into(), ..Body::default() });
            let found = (remark.asks.join(" "), remark.mentions.join(" "), remark.comment_kind);
            assert_eq!(found, (asks.into(), mentions.into(), comment_kind), "{text}");
        }
    }
}
