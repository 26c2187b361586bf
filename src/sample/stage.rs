//! Plays the script in order of time, keeping the state that later mail refers to.

use std::collections::BTreeMap;
use std::slice;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::patch;
use super::script::{Change, Content, Deed, Edits, Event, Push, Script, Thread};
use super::templates::{
    self, Commit, FileDiff, MAIN, Mail, Outcome, Person, PullRequest, TestFailure, Verdict, after,
};

/// Every mail of `script`, oldest first.
pub fn play(script: &Script) -> Result<Vec<Mail>> {
    let mut cues = Vec::new();
    for change in &script.change {
        cues.push((change.at.0, change, None));
        cues.extend(change.events.iter().map(|event| (event.at.0, change, Some(event))));
    }
    cues.sort_by_key(|&(time, ..)| time);

    let mut stage = Stage {
        script,
        drafts: BTreeMap::new(),
        landed: BTreeMap::new(),
        heads: BTreeMap::new(),
        mails: Vec::new(),
    };
    for (time, change, event) in cues {
        match event {
            None => stage.begin(change),
            Some(event) => stage.act(change, event),
        }
        .with_context(|| format!("{} at {time}", change.title))?;
    }
    script.push.iter().try_for_each(|push| stage.push(push))?;
    script.thread.iter().try_for_each(|thread| stage.converse(thread))?;
    stage.mails.sort_by_key(|mail| mail.time);
    Ok(stage.mails)
}

struct Stage<'a> {
    script: &'a Script,
    /// Pull requests by name, kept after they close because talk goes on.
    drafts: BTreeMap<String, Draft>,
    landed: BTreeMap<String, Landed>,
    /// The newest commit of each branch.
    heads: BTreeMap<String, String>,
    mails: Vec<Mail>,
}

struct Draft {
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

impl<'a> Stage<'a> {
    /// Opens a pull request, or lands a direct commit.
    fn begin(&mut self, change: &Change) -> Result<()> {
        let (time, author) = (change.at.0, self.person(&change.by)?);
        let text = self.expand(&change.text);
        let base = change.base.as_deref().unwrap_or(MAIN);
        let commit = |files: &[FileDiff]| Commit::new(time, &author, &change.title, &text, files);
        let (commit, patch) = match &change.content {
            Content::Patch(patch) => (commit(&patch::parse(patch)?), patch.clone()),
            Content::Redoes(name, edits) => {
                let patch = edit(&self.landed(name)?.patch, edits)?;
                (commit(&patch::parse(&patch)?), patch)
            }
            Content::Undoes(name) => {
                let files = self.landed(name)?.commit.files.iter().map(FileDiff::inverse);
                (commit(&files.collect::<Vec<_>>()), String::new())
            }
            Content::Picks(name) => (self.landed(name)?.commit.cherry_pick(time), String::new()),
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
        self.drafts.insert(name(change), Draft { pr, patch, threads: BTreeMap::new() });
        Ok(())
    }

    fn act(&mut self, change: &Change, event: &Event) -> Result<()> {
        let (time, name) = (event.at.0, name(change));
        let by = &self.person(event.by.as_ref().unwrap_or(&change.by))?;
        let mail = match &event.deed {
            Deed::Reply(text) => self.reply(&name, time, by, text)?,
            Deed::Merge(branch) => self.merge(change, time, by, branch)?,
            Deed::Update(edits) => self.draft(&name)?.update(time, edits)?,
            Deed::Inline(code, text) => self.draft(&name)?.inline(time, by, code, text)?,
            Deed::Retarget(base) => {
                let pr = &mut self.draft(&name)?.pr;
                pr.base.clone_from(base);
                pr.action(time, by, "edited")
            }
            Deed::Comment(text) => self.pr(&name)?.comment(time, by, &self.expand(text)),
            Deed::Approve(text) => self.pr(&name)?.review(time, by, Verdict::Approved, text),
            Deed::Review(text) => self.pr(&name)?.review(time, by, Verdict::Commented, text),
            Deed::RequestChanges(text) => {
                self.pr(&name)?.review(time, by, Verdict::ChangesRequested, text)
            }
            Deed::Action(action) => self.pr(&name)?.action(time, by, action),
            Deed::Stack(stack) => self.pr(&name)?.stack(time, stack),
            Deed::Greet {} => self.pr(&name)?.greeting(time),
            Deed::Misformatted(fix) => self.pr(&name)?.misformatted(time, &patch::parse(fix)?),
            Deed::Passed(platforms) => {
                for (&platform, delay) in platforms.iter().zip([0, 410]) {
                    let pr = self.pr(&name)?;
                    self.mails.push(pr.premerge(after(time, delay), platform, &Outcome::Passed));
                }
                return Ok(());
            }
            Deed::Failed(platform, tests) => {
                let tests = tests.iter().map(|test| self.failure(test));
                let tests: Vec<_> = tests.collect::<Result<_>>()?;
                self.pr(&name)?.premerge(time, *platform, &Outcome::TestsFailed(&tests))
            }
            Deed::BuildFailed { on, target, log } => {
                self.pr(&name)?.premerge(time, *on, &Outcome::BuildFailed { target, log })
            }
            Deed::Buildbot(builder, test) => {
                self.pr(&name)?.buildbot(time, builder, self.failure(test)?)
            }
        };
        self.mails.push(mail);
        Ok(())
    }

    /// Lands a pull request, and returns the mail that closes it.
    fn merge(&mut self, change: &Change, time: Timestamp, by: &Person, to: &str) -> Result<Mail> {
        let Draft { pr, patch, .. } = self.draft(&name(change))?;
        ensure!(pr.base == to, "the base is {}", pr.base);
        let (closed, squashed, patch) =
            (pr.action(time, by, "closed"), pr.squash(time), patch.clone());
        let commit = match &change.content {
            // Release managers push the picked commit, which keeps the original's number.
            Content::Picks(original) => self.landed(original)?.commit.cherry_pick(time),
            _ => squashed,
        };
        self.land(change, commit, patch, to, by);
        Ok(closed)
    }

    fn land(&mut self, change: &Change, commit: Commit, patch: String, branch: &str, by: &Person) {
        let old = self.heads.insert(branch.to_owned(), commit.sha.clone());
        let old = old.unwrap_or_else(|| templates::sha([branch]));
        self.mails.push(templates::push(
            commit.time,
            by,
            &format!("refs/heads/{branch}"),
            (Some(&old), &commit.sha),
            slice::from_ref(&commit),
        ));
        let last_mail = commit.mail(branch, by);
        self.mails.extend(last_mail.clone());
        self.landed.insert(name(change), Landed { commit, patch, last_mail });
    }

    fn reply(&mut self, name: &str, time: Timestamp, by: &Person, text: &str) -> Result<Mail> {
        let text = self.expand(text);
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

    fn converse(&mut self, thread: &Thread) -> Result<()> {
        let mut last: Option<Mail> = None;
        for letter in &thread.letters {
            let (time, by, text) =
                (letter.at.0, self.person(&letter.by)?, self.expand(&letter.text));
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
    fn expand(&self, text: &str) -> String {
        self.landed.iter().fold(text.trim_end().to_owned(), |text, (name, landed)| {
            text.replace(&format!("$sha({name})"), &landed.commit.sha)
        })
    }

    fn person(&self, login: &str) -> Result<Person> {
        let name = self.script.people.get(login).with_context(|| format!("who is {login}?"))?;
        Ok(Person::new(login, name))
    }

    fn failure(&self, nickname: &str) -> Result<&'a TestFailure> {
        self.script.failure.get(nickname).with_context(|| format!("no failure {nickname}"))
    }

    fn landed(&self, name: &str) -> Result<&Landed> {
        self.landed.get(name).with_context(|| format!("{name} has not landed"))
    }

    fn draft(&mut self, name: &str) -> Result<&mut Draft> {
        self.drafts.get_mut(name).context("no pull request has been opened")
    }

    fn pr(&self, name: &str) -> Result<&PullRequest> {
        Ok(&self.drafts.get(name).context("no pull request has been opened")?.pr)
    }
}

impl Draft {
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
