//! Turns the stories into mail. Events are taken in order of time, since later mail names the
//! commits and patches of earlier mail.

use std::collections::BTreeMap;
use std::slice;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::patch;
use super::story::{Change, Content, Edits, Event, EventKind, Push, Stories, Thread};
use super::templates::{
    self, Commit, FileDiff, MAIN, Mail, Outcome, Person, PullRequest, TestFailure, Verdict, after,
};

/// Every mail of `stories`, oldest first.
pub fn mails(stories: &Stories) -> Result<Vec<Mail>> {
    let mut steps = Vec::new();
    for change in &stories.change {
        steps.push((change.at.0, change, None));
        steps.extend(change.events.iter().map(|event| (event.at.0, change, Some(event))));
    }
    steps.sort_by_key(|&(time, ..)| time);

    let mut generator = Generator {
        stories,
        prs: BTreeMap::new(),
        landed: BTreeMap::new(),
        heads: BTreeMap::new(),
        mails: Vec::new(),
    };
    for (time, change, event) in steps {
        match event {
            None => generator.begin(change),
            Some(event) => generator.event(change, event),
        }
        .with_context(|| format!("{} at {time}", change.title))?;
    }
    stories.push.iter().try_for_each(|push| generator.push(push))?;
    stories.thread.iter().try_for_each(|thread| generator.thread(thread))?;
    generator.mails.sort_by_key(|mail| mail.time);
    Ok(generator.mails)
}

struct Generator<'a> {
    stories: &'a Stories,
    /// Pull requests by name, kept after they close because comments still come.
    prs: BTreeMap<String, OpenedPr>,
    landed: BTreeMap<String, Landed>,
    /// The newest commit of each branch.
    heads: BTreeMap<String, String>,
    mails: Vec<Mail>,
}

struct OpenedPr {
    pr: PullRequest,
    /// Empty for a revert or a backport, whose diff is another change's.
    patch: String,
    /// The hunk of each inline thread. A reply repeats it even after the code has changed.
    threads: BTreeMap<String, String>,
}

struct Landed {
    commit: Commit,
    patch: String,
    /// The mail that a reply would answer.
    last_mail: Option<Mail>,
}

impl<'a> Generator<'a> {
    /// Opens a pull request, or lands a direct commit.
    fn begin(&mut self, change: &Change) -> Result<()> {
        let (time, author) = (change.at.0, self.person(&change.by)?);
        let text = self.fill_in_shas(&change.text);
        let base = change.base.as_deref().unwrap_or(MAIN);
        let commit = |files: &[FileDiff]| Commit::new(time, &author, &change.title, &text, files);
        let (commit, patch) = match &change.content {
            Content::Patch(patch) => (commit(&patch::parse(patch)?), patch.clone()),
            Content::Relands(name, edits) => {
                let patch = edit(&self.landed(name)?.patch, edits)?;
                (commit(&patch::parse(&patch)?), patch)
            }
            Content::Reverts(name) => {
                let files = self.landed(name)?.commit.files.iter().map(FileDiff::inverse);
                (commit(&files.collect::<Vec<_>>()), String::new())
            }
            Content::CherryPicks(name) => {
                (self.landed(name)?.commit.cherry_pick(time), String::new())
            }
        };
        let Some(number) = change.pr else {
            self.land(change, commit, patch, base, &author);
            return Ok(());
        };
        let pr = PullRequest {
            number,
            author,
            title: change.title.clone(),
            description: text,
            base: base.to_owned(),
            commits: vec![commit],
        };
        self.mails.push(pr.created(time));
        self.mails.extend(pr.summary(after(time, 34)));
        self.prs.insert(name(change), OpenedPr { pr, patch, threads: BTreeMap::new() });
        Ok(())
    }

    fn event(&mut self, change: &Change, event: &Event) -> Result<()> {
        let (time, name) = (event.at.0, name(change));
        let by = &self.person(event.by.as_ref().unwrap_or(&change.by))?;
        let mail = match &event.kind {
            EventKind::Reply(text) => self.reply(&name, time, by, text)?,
            EventKind::Merge(branch) => self.merge(change, time, by, branch)?,
            EventKind::Update(edits) => self.pr_mut(&name)?.update(time, edits)?,
            EventKind::Inline(code, text) => self.pr_mut(&name)?.inline(time, by, code, text)?,
            EventKind::Retarget(base) => {
                let pr = &mut self.pr_mut(&name)?.pr;
                pr.base.clone_from(base);
                pr.action(time, by, "edited")
            }
            EventKind::Comment(text) => self.pr(&name)?.comment(time, by, &self.fill_in_shas(text)),
            EventKind::Approve(text) => self.pr(&name)?.review(time, by, Verdict::Approved, text),
            EventKind::Review(text) => self.pr(&name)?.review(time, by, Verdict::Commented, text),
            EventKind::RequestChanges(text) => {
                self.pr(&name)?.review(time, by, Verdict::ChangesRequested, text)
            }
            EventKind::Action(action) => self.pr(&name)?.action(time, by, action),
            EventKind::Stack(stack) => self.pr(&name)?.stack(time, stack),
            EventKind::Greet {} => self.pr(&name)?.greeting(time),
            EventKind::Misformatted(fix) => self.pr(&name)?.misformatted(time, &patch::parse(fix)?),
            EventKind::Passed(platforms) => {
                for (&platform, delay) in platforms.iter().zip([0, 410]) {
                    let pr = self.pr(&name)?;
                    self.mails.push(pr.premerge(after(time, delay), platform, &Outcome::Passed));
                }
                return Ok(());
            }
            EventKind::Failed(platform, tests) => {
                let tests = tests.iter().map(|test| self.failure(test));
                let tests: Vec<_> = tests.collect::<Result<_>>()?;
                self.pr(&name)?.premerge(time, *platform, &Outcome::TestsFailed(&tests))
            }
            EventKind::BuildFailed { on, target, log } => {
                self.pr(&name)?.premerge(time, *on, &Outcome::BuildFailed { target, log })
            }
            EventKind::Buildbot(builder, test) => {
                self.pr(&name)?.buildbot(time, builder, self.failure(test)?)
            }
        };
        self.mails.push(mail);
        Ok(())
    }

    /// Lands a pull request, and returns the mail that closes it.
    fn merge(&mut self, change: &Change, time: Timestamp, by: &Person, to: &str) -> Result<Mail> {
        let OpenedPr { pr, patch, .. } = self.pr_mut(&name(change))?;
        ensure!(pr.base == to, "the base is {}", pr.base);
        let (closed, squashed, patch) =
            (pr.action(time, by, "closed"), pr.squash(time), patch.clone());
        let commit = match &change.content {
            // Release managers push the picked commit, which keeps the original's number.
            Content::CherryPicks(original) => self.landed(original)?.commit.cherry_pick(time),
            _ => squashed,
        };
        self.land(change, commit, patch, to, by);
        Ok(closed)
    }

    fn land(&mut self, change: &Change, commit: Commit, patch: String, branch: &str, by: &Person) {
        let old = self.heads.insert(branch.to_owned(), commit.sha.clone());
        let old = old.unwrap_or_else(|| templates::sha([branch]));
        let reference = format!("refs/heads/{branch}");
        let range = (Some(&*old), &*commit.sha);
        let mail = templates::push(commit.time, by, &reference, range, slice::from_ref(&commit));
        self.mails.push(mail);
        let last_mail = commit.mail(branch, by);
        self.mails.extend(last_mail.clone());
        self.landed.insert(name(change), Landed { commit, patch, last_mail });
    }

    fn reply(&mut self, name: &str, time: Timestamp, by: &Person, text: &str) -> Result<Mail> {
        let text = self.fill_in_shas(text);
        let last = self.landed.get_mut(name).and_then(|landed| landed.last_mail.as_mut());
        let last = last.context("there is no commit mail to answer")?;
        *last = last.reply(time, by, &text);
        Ok(last.clone())
    }

    fn push(&mut self, push: &Push) -> Result<()> {
        let (time, by) = (push.at.0, self.person(&push.by)?);
        let onto = &self.landed(&push.onto)?.commit.sha;
        let mut commits = Vec::new();
        for (title, patch) in &push.commits {
            commits.push(Commit::new(time, &by, title, "", &patch::parse(patch)?));
        }
        let range = match commits.last() {
            Some(tip) => (Some(&**onto), &*tip.sha),
            None => (None, &**onto),
        };
        self.mails.push(templates::push(time, &by, &push.reference, range, &commits));
        Ok(())
    }

    fn thread(&mut self, thread: &Thread) -> Result<()> {
        let mut last: Option<Mail> = None;
        for written in &thread.mails {
            let (time, by, text) =
                (written.at.0, self.person(&written.by)?, self.fill_in_shas(&written.text));
            let mail = match last {
                Some(last) => last.reply(time, &by, &text),
                None => Mail::letter(time, &by, &thread.subject, &text),
            };
            self.mails.push(mail.clone());
            last = Some(mail);
        }
        Ok(())
    }

    /// Fills in each `$sha(NAME)` whose change has landed.
    fn fill_in_shas(&self, text: &str) -> String {
        self.landed.iter().fold(text.trim_end().to_owned(), |text, (name, landed)| {
            text.replace(&format!("$sha({name})"), &landed.commit.sha)
        })
    }

    fn person(&self, login: &str) -> Result<Person> {
        let name = self.stories.people.get(login).with_context(|| format!("who is {login}?"))?;
        Ok(Person::new(login, name))
    }

    fn failure(&self, nickname: &str) -> Result<&'a TestFailure> {
        self.stories.failure.get(nickname).with_context(|| format!("no failure {nickname}"))
    }

    fn landed(&self, name: &str) -> Result<&Landed> {
        self.landed.get(name).with_context(|| format!("{name} has not landed"))
    }

    fn pr_mut(&mut self, name: &str) -> Result<&mut OpenedPr> {
        self.prs.get_mut(name).context("no pull request has been opened")
    }

    fn pr(&self, name: &str) -> Result<&PullRequest> {
        Ok(&self.prs.get(name).context("no pull request has been opened")?.pr)
    }
}

impl OpenedPr {
    fn update(&mut self, time: Timestamp, edits: &Edits) -> Result<Mail> {
        ensure!(!self.patch.is_empty(), "a revert or a backport has no patch of its own to edit");
        self.patch = edit(&self.patch, edits)?;
        let PullRequest { author, title, description, commits, .. } = &mut self.pr;
        *commits = vec![Commit::new(time, author, title, description, &patch::parse(&self.patch)?)];
        Ok(self.pr.updated(time))
    }

    fn inline(&mut self, time: Timestamp, by: &Person, code: &str, text: &str) -> Result<Mail> {
        if !self.threads.contains_key(code) {
            let hunk = self.pr.files().find_map(|file| file.quote(code));
            let hunk = hunk.with_context(|| format!("no changed line holds {code:?}"))?;
            self.threads.insert(code.to_owned(), hunk.to_owned());
        }
        Ok(self.pr.inline(time, by, &self.threads[code], text))
    }
}

fn name(change: &Change) -> String {
    let number = change.pr.map(|number| number.to_string());
    number.or_else(|| change.name.clone()).unwrap_or_else(|| change.title.clone())
}

fn edit(patch: &str, edits: &Edits) -> Result<String> {
    edits.iter().try_fold(patch.to_owned(), |patch, (old, new)| {
        ensure!(patch.contains(old), "the patch does not hold {old:?}");
        Ok(patch.replace(old, new))
    })
}
