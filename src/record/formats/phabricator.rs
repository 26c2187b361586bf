//! Parses the mail of Phabricator, where LLVM reviewed code before GitHub. A mail opens with
//! sentences such as "ada accepted this revision.", and goes on with a comment, inline comments,
//! labelled sections and a diff. Each inline comment becomes a record of its own.

use crate::mail::{Attachment, Message, Person};
use crate::record::diff::{self, FileDiff};
use crate::record::{Kind, Parsed, PathChange, PathStatus, Record, Reference, title};
use crate::{project, text};

const INLINE_COMMENT_START: &str = "================\nComment at: ";

/// How a sentence goes on after the user's name, and the action that it reports.
const SENTENCES: [(&str, &str); 26] = [
    ("created this revision", "created"),
    ("updated this revision", "updated"),
    ("added a comment", "commented"),
    ("added inline comments", ""),
    ("accepted this revision", "accepted"),
    ("requested changes to this revision", "changes_requested"),
    ("requested review of this revision", "requested_review"),
    ("planned changes to this revision", "planned_changes"),
    ("published this revision", "requested_review"),
    ("abandoned this revision", "abandoned"),
    ("reclaimed this revision", "reopened"),
    ("reopened this revision", "reopened"),
    ("commandeered this revision", "commandeered"),
    ("closed this revision", "closed"),
    ("resigned from this revision", "resigned"),
    ("retitled this revision", "retitled"),
    ("edited the ", "edited"),
    ("updated the ", "edited"),
    ("added a", ""),
    ("added reviewers", ""),
    ("added subscribers", ""),
    ("added projects", ""),
    ("marked ", ""),
    ("removed ", ""),
    ("edited ", ""),
    ("set the repository", ""),
];

/// The section labels that end the writer's comment, in LLVM's wording and in Phabricator's
/// default.
const LABELS: [&str; 12] = [
    "Repository:",
    "REPOSITORY",
    "CHANGES SINCE LAST ACTION",
    "CHANGE SINCE LAST DIFF",
    "CHANGED PRIOR TO COMMIT",
    "Changed prior to commit:",
    "REVISION DETAIL",
    "AFFECTED FILES",
    "CHANGE DETAILS",
    "Files:",
    "BRANCH",
    "ARCANIST PROJECT",
];

pub(super) fn parse(message: &Message) -> Option<Vec<Parsed>> {
    if !["[PATCH]", "[Differential]"].iter().any(|prefix| message.subject.starts_with(prefix)) {
        return None;
    }
    let body = message.body.split("\n-------------- next part --------------").next()?;
    let (body, patch) = body.split_at(diff::index_lines(body).next().unwrap_or(body.len()));
    let (link, number) =
        text::lines_at(body).filter_map(|(at, line)| Some((at, revision_link(line)?))).last()?;
    let (mut record, rest) = read_sentences(message, &body[..link])?;
    record.differential = Some(number);
    let listed = listed_files(body);
    let is_early_patch =
        record.actor.login.is_none() && !record.did("closed") && !listed.is_empty();
    let without_greeting = is_early_patch.then(|| read_early_patch(rest, &mut record));
    let rest = without_greeting.as_deref().unwrap_or(rest);

    let inline_end =
        memchr::memmem::rfind(rest.as_bytes(), INLINE_COMMENT_START.as_bytes()).unwrap_or(0);
    let label = text::lines_at(rest)
        .find(|&(at, line)| at >= inline_end && LABELS.contains(&line.trim_end()));
    let rest = &rest[..label.map_or(rest.len(), |(at, _)| at)];
    let starts: Vec<usize> = text::lines_starting(rest, INLINE_COMMENT_START).collect();
    let comment = text::before_first(rest, &starts).trim_end().trim_end_matches("INLINE COMMENTS");
    let mut inlines: Vec<Parsed> =
        text::pieces(rest, &starts).filter_map(|block| inline(block, &record)).collect();

    let mut parsed = Parsed::new(record, comment);
    let attached =
        message.attachments.iter().find(|attachment| attachment.name.ends_with(".patch"));
    let mut files: Vec<FileDiff> =
        diff::parse(attached.filter(|_| patch.is_empty()).map_or(patch, |found| &found.text));
    parsed.record.paths = if files.is_empty() { listed } else { diff::net_paths(files.iter()) };
    let commented = inlines.iter_mut().flat_map(|inline| &mut inline.record.paths);
    let diffed = files.iter_mut().map(|file| &mut file.change);
    let paths = parsed.record.paths.iter_mut().chain(commented).chain(diffed);
    move_to_current_tree(paths.collect(), body, message);
    parsed.add_diff(files);
    let name_only =
        |patch: &Attachment| Attachment { name: patch.name.clone(), text: String::new() };
    parsed.body.attachments.extend(attached.map(name_only));
    parsed.record.kind = kind(&parsed);

    let says_nothing = parsed.record.kind == Kind::Action
        && parsed.record.actions.is_empty()
        && !inlines.is_empty();
    Some((!says_nothing).then_some(parsed).into_iter().chain(inlines).collect())
}

fn revision_link(line: &str) -> Option<u32> {
    let is_own = line.trim().starts_with("http") && !line.contains("?vs=");
    is_own.then(|| Reference::parse(line.trim()))??.differential()
}

/// Reads the opening sentences, and returns what follows them.
fn read_sentences<'a>(message: &Message, body: &'a str) -> Option<(Record, &'a str)> {
    let mut record = Record {
        actor: Person { login: None, ..message.sender.clone() },
        title: title(&message.subject).to_owned(),
        repo: Some(project::REPO.to_owned()),
        ..Record::default()
    };
    let mut rest = body.trim_start();
    let mut is_recognised = false;
    // Phabricator has more sentences than are listed, so an unknown one does not end them.
    let opening = rest;
    for (at, line) in text::lines_at(opening).take_while(|(_, line)| !line.trim().is_empty()) {
        let is_by_actor = |record: &Record| line.split(' ').next() == record.actor.login.as_deref();
        if read_sentence(line.trim_end(), &mut record) || is_by_actor(&record) {
            (rest, is_recognised) = (&opening[at + line.len()..], true);
        } else if line.starts_with('>') || line.ends_with("wrote:") {
            break;
        }
    }
    // Early mail has neither sentences nor a number in its subject.
    let mut ids = message.header_id.iter().chain(&message.ancestors);
    let is_early = split_subject(&message.subject).is_none()
        && ids.any(|id| id.starts_with("differential-rev-"));
    if is_early && message.ancestors.is_empty() {
        record.actions.push("created".to_owned());
    }
    (is_recognised || is_early).then_some((record, rest))
}

/// Reads an early mail with a patch, which has no sentences but greets the reviewers by login.
/// Returns the text without that greeting.
fn read_early_patch(comment: &str, record: &mut Record) -> String {
    if !record.did("created") {
        record.actions.push("updated".to_owned());
    }
    let greeted = |line: &str| {
        let names = line.trim_end().strip_prefix("Hi ")?.strip_suffix(',')?.split(", ");
        let logins = names.map(|name| (!name.contains(' ')).then(|| text::field(name)));
        logins.take(64).collect::<Option<Vec<_>>>()
    };
    let greeting = text::lines_at(comment).find_map(|(at, line)| Some((at, line, greeted(line)?)));
    let Some((at, line, reviewers)) = greeting else { return comment.to_owned() };
    record.reviewers = reviewers;
    format!("{}{}", &comment[..at], comment[at + line.len()..].trim_start_matches('\n'))
}

/// Adds what one sentence reports to `record`. Returns false if `line` is no known sentence.
fn read_sentence(line: &str, record: &mut Record) -> bool {
    if let Some(closing) = line.strip_prefix("Closed by commit ") {
        let named = closing.split([':', ' ']).next().and_then(Reference::parse);
        if let Some(Reference::Commit(commit)) = named {
            record.commit = Some(commit);
        }
        let authored = closing.strip_suffix(").").and_then(|it| it.rsplit_once("(authored by "));
        if let Some((_, user)) = authored {
            let login = user.split(',').next().unwrap_or(user).trim_start_matches('@');
            let author = Person::with_login(login);
            // The sender may have committed it for the author, so they are not taken for one
            // person.
            if record.actor.login.is_none() {
                record.actor = author.clone();
            }
            record.author = Some(author);
        }
        record.actions.push("closed".to_owned());
        return true;
    }
    if line.starts_with("This revision ") {
        return true;
    }
    let Some((user, sentence)) = line.split_once(' ') else { return false };
    let Some((_, action)) = SENTENCES.iter().find(|(start, _)| sentence.starts_with(start)) else {
        return false;
    };
    if !sentence.ends_with('.') || user == "I" {
        return false;
    }
    let lists_reviewers = ["added reviewers: ", "added a reviewer: "];
    if let Some(names) = lists_reviewers.iter().find_map(|start| sentence.strip_prefix(start)) {
        record.reviewers.extend(names.trim_end_matches('.').split(", ").take(64).map(text::field));
    }
    // Herald is Phabricator's own bot, whose sentences are mixed with the user's.
    if user != "Herald" {
        record.actor.login.get_or_insert_with(|| text::field(user));
        if !action.is_empty() && !record.did(action) {
            record.actions.push((*action).to_owned());
        }
    }
    true
}

fn title(subject: &str) -> &str {
    let untagged = subject.split_once(']').map_or(subject, |(_, rest)| rest.trim_start());
    split_subject(subject).map_or(untagged, |(_, title)| title)
}

/// The number and title in `[PATCH] D1: Title`.
pub(super) fn split_subject(subject: &str) -> Option<(u32, &str)> {
    let (number, title) = subject.split_once("] D")?.1.split_once(": ")?;
    Some((text::number(number)?, title))
}

fn kind(Parsed { record, body }: &Parsed) -> Kind {
    let is_first_mail =
        record.did("requested_review") && !record.paths.is_empty() && !record.did("updated");
    if record.did("created") || is_first_mail {
        Kind::Pr
    } else if record.approves() || record.did("changes_requested") {
        Kind::Review
    } else if record.did("updated") || record.has_diff && !record.did("closed") {
        Kind::Update
    } else if body.text.is_empty() || record.did("closed") {
        Kind::Action
    } else {
        Kind::Comment
    }
}

fn inline(block: &str, parent: &Record) -> Option<Parsed> {
    let (location, rest) = text::split_line(block.strip_prefix(INLINE_COMMENT_START)?);
    let (path, lines) = location.rsplit_once(':')?;
    let separator = text::lines_starting(rest, "----------------\n").next()?;
    let record = Record {
        kind: Kind::Inline,
        paths: vec![PathChange::new(PathStatus::Modified, path)],
        line: text::leading_number(lines),
        last_line: lines.split_once('-').and_then(|(_, last)| text::leading_number(last)),
        actor: parent.actor.clone(),
        title: parent.title.clone(),
        repo: parent.repo.clone(),
        differential: parent.differential,
        ..Record::default()
    };
    let mut parsed = Parsed::new(record, text::split_line(&rest[separator..]).1);
    parsed.body.hunk = rest[..separator].trim_end_matches('\n').to_owned();
    Some(parsed)
}

pub(super) fn listed_files(body: &str) -> Vec<PathChange> {
    let listed = below_label(body, ["Files:", "AFFECTED FILES"]);
    listed.map(|path| PathChange::new(PathStatus::Modified, path)).collect()
}

/// The indented lines under a label, which has one of two spellings.
fn below_label<'a>(body: &'a str, label: [&str; 2]) -> impl Iterator<Item = &'a str> {
    let below = body.lines().skip_while(move |line| !label.contains(&line.trim_end())).skip(1);
    below.map_while(|line| Some(line.strip_prefix("  ")?.trim()))
}

/// Rewrites paths of the Subversion years, which were relative to a project, to today's tree. All
/// the paths of one mail are put in the same project.
fn move_to_current_tree(paths: Vec<&mut PathChange>, body: &str, message: &Message) {
    let repository = below_label(body, ["Repository:", "REPOSITORY"]).next();
    let project = project::guess_project(
        &Vec::from_iter(paths.iter().map(|change| &*change.path)),
        repository.and_then(|named| named.split(' ').next()),
        &title::tags(title(&message.subject)),
        message.list.as_deref(),
    );
    for change in paths {
        let on_trunk =
            project::from_svn(&change.path).filter(|(branch, _)| project::is_main(branch));
        if let Some((_, path)) = on_trunk {
            change.path = path;
        } else if let Some(project) = project {
            (change.path, change.guessed) = (format!("{project}/{}", change.path), true);
        }
    }
}
