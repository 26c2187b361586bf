//! Parses the mail for the events of a GitHub pull request. The sender is LLVM's own service,
//! called the bridge here, and the subject is `[project] Title (PR #1)`.

use jiff::Timestamp;

use super::patch_series;
use crate::mail::{Message, Person};
use crate::record::{Kind, Parsed, Record, Reference, bot, diff};
use crate::{project, text};

const HUNK_START: &str = "================\n";
const HUNK_END: &str = "----------------\n";
/// On 2024-02-06 the bridge began to sort the project tags in a subject.
const TAGS_SORTED_SINCE: Timestamp = Timestamp::constant(1_707_177_600, 0);

pub(super) fn parse(message: &Message) -> Option<Vec<Parsed>> {
    let (tagged_title, number) = split_subject(&message.subject)?;
    let body = without_spilled_headers(&message.body).trim();
    let mut parsed =
        parse_action(body, number).or_else(|| parse_review_or_comment(body, number))?;

    let record = &mut parsed.record;
    record.pr = Some(number);
    record.actor.name.clone_from(&message.sender.name);
    let is_actor = |author: &Person| author.name.is_some() && author.name == record.actor.name;
    let own_patch = parsed.body.patches.iter().find(|patch| is_actor(&patch.author));
    record.actor.address = own_patch.and_then(|patch| patch.author.address.clone());
    let are_sorted = message.date.is_none_or(|date| date >= TAGS_SORTED_SINCE);
    (record.projects, record.title) = split_tags(tagged_title, are_sorted, record);
    if record.kind == Kind::Pr {
        rejoin_cut_title(&mut parsed);
    }
    bot::recognise(&mut parsed);
    Some(vec![parsed])
}

/// Splits `Title (PR #1)` into the title and the number.
pub(super) fn split_subject(subject: &str) -> Option<(&str, u32)> {
    let (title, number) = subject.strip_suffix(')')?.rsplit_once("(PR #")?;
    Some((title.trim_end(), text::number(number)?))
}

/// A `Reply-To` with names that are not ASCII can end the headers early, so that the remaining
/// headers open the body.
fn without_spilled_headers(body: &str) -> &str {
    let is_header =
        |line: &str| line.starts_with("In-Reply-To: <") || line.starts_with("Message-ID:");
    let is_spill = |top: &str| {
        !top.starts_with('\n') && !top.starts_with(HUNK_START) && top.lines().any(is_header)
    };
    body.split_once("\n\n").filter(|(top, _)| is_spill(top)).map_or(body, |(_, rest)| rest)
}

fn repository(url: &str, expected: u32) -> Option<String> {
    match Reference::parse(url.trim_end().trim_end_matches(':'))? {
        Reference::Pr { repo, number } if number == expected && url.starts_with("http") => repo,
        _ => None,
    }
}

fn event(kind: Kind, login: &str, repo: String) -> Record {
    Record { kind, actor: Person::with_login(login), repo: Some(repo), ..Record::default() }
}

fn login_in(profile: &str) -> Option<String> {
    let login = profile.strip_prefix("https://github.com/")?;
    Some(login.strip_prefix("apps/").map_or_else(|| login.to_owned(), |app| format!("{app}[bot]")))
}

/// Parses `{profile} {action} {URL}`. Patches follow if the action is `created` or `updated`.
fn parse_action(body: &str, number: u32) -> Option<Parsed> {
    let (first, rest) = text::split_line(body);
    let mut words = first.split(' ');
    let (profile, action, url) = (words.next()?, words.next()?, words.next()?);
    let login = login_in(profile).or_else(|| (action == "assigned").then(|| profile.to_owned()))?;
    let repo = repository(url, number)?;
    let kind = match action {
        "created" => Kind::Pr,
        "updated" => Kind::Update,
        _ => {
            let actions = vec![text::field(action)];
            return Some(Parsed::new(Record { actions, ..event(Kind::Action, &login, repo) }, ""));
        }
    };
    let (description, patches) = patch_series::parse(rest);
    let description = if description.trim() == "None" { "" } else { description };
    let mut parsed = Parsed::new(event(kind, &login, repo), description);
    patches.into_iter().for_each(|patch| parsed.add_patch(patch));
    parsed.record.paths = diff::net_paths(parsed.body.files());
    Some(parsed)
}

/// Parses a review, a comment or an inline comment. All end in the pull request's URL.
fn parse_review_or_comment(body: &str, number: u32) -> Option<Parsed> {
    let (body, url) = body.rsplit_once('\n')?;
    let repo = repository(url, number)?;
    if let Some(rest) = body.strip_prefix(HUNK_START) {
        // A removed line of dashes looks like the hunk's end. The real end has "login wrote:" under
        // it.
        let (end, (login, comment)) = text::lines_starting(rest, HUNK_END)
            .find_map(|at| Some((at, comment(&rest[at + HUNK_END.len()..])?)))?;
        let mut parsed = Parsed::new(event(Kind::Inline, login, repo), comment);
        parsed.body.hunk = rest[..end].trim_matches('\n').to_owned();
        parsed.record.line =
            diff::numbered_lines(&parsed.body.hunk).last().and_then(|(_, new, _)| new);
        return Some(parsed);
    }
    if let Some((login, comment)) = comment(body) {
        return Some(Parsed::new(event(Kind::Comment, login, repo), comment));
    }
    let (first, review) = text::split_line(body);
    let (profile, verdict) = first.trim_end().split_once(' ')?;
    let verdict = match verdict {
        "approved this pull request." => "approved",
        "requested changes to this pull request." => "changes_requested",
        "commented:" => "commented",
        _ => return None,
    };
    let record = event(Kind::Review, &login_in(profile)?, repo);
    Some(Parsed::new(Record { actions: vec![verdict.to_owned()], ..record }, review))
}

fn comment(body: &str) -> Option<(&str, &str)> {
    let (first, comment) = text::split_line(body);
    let (login, verb) = first.trim_end().split_once(' ')?;
    (!login.is_empty() && matches!(verb, "wrote:" | "edited a comment:"))
        .then_some((login, comment))
}

/// Splits the project tags that the bridge added from the title, which may start with the same
/// tags.
fn split_tags(mut title: &str, are_sorted: bool, record: &Record) -> (Vec<String>, String) {
    let mut tags: Vec<String> = Vec::new();
    while let Some((tag, rest)) = title.strip_prefix('[').and_then(|rest| rest.split_once("] ")) {
        let is_in_order =
            tags.iter().all(|earlier| if are_sorted { **earlier < *tag } else { earlier != tag });
        // Before they were sorted, tags also counted the files of merges, which the patches leave
        // out.
        let is_touched =
            || !are_sorted || record.touched().any(|path| project::project_tag(path) == tag);
        let fits_paths = || tags.is_empty() || record.paths.is_empty() || is_touched();
        if !(project::is_project_tag(tag) && is_in_order && fits_paths()) {
            break;
        }
        tags.push(tag.to_owned());
        title = rest;
    }
    (tags, title.to_owned())
}

/// GitHub moves the end of a long title to the start of the description.
fn rejoin_cut_title(Parsed { record, body }: &mut Parsed) {
    // An archive in ASCII has a question mark for the ellipsis.
    let Some(rest) = body.text.strip_prefix(['…', '?']) else { return };
    let Some(start) = record.title.strip_suffix('…') else { return };
    let (end, description) = text::split_line(rest);
    record.title = text::field(&format!("{start}{end}"));
    body.text = text::trim_blank_lines(description).to_owned();
}
