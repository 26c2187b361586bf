//! Tries cherry-picks without changing the user's repository. New objects go to a temporary folder,
//! and neither the index nor the work tree is used.

use std::ops::Range;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::checkout::Checkout;
use super::command::{Git, output_text};
use super::object::Commit;
use crate::text::hunk;

pub struct Trial {
    git: Git,
    _objects: TempDir,
}

pub enum Pick {
    /// Holds the sha of the resulting tree.
    Applies(String),
    /// The tree already has the commit's changes.
    Empty,
    /// Holds the paths that conflict.
    Conflicts(Vec<String>),
}

impl Trial {
    pub fn new(checkout: &Checkout) -> Result<Self> {
        let real = checkout.git.text(&["rev-parse", "--git-path", "objects"])?;
        let real = std::path::absolute(checkout.git.folder.join(real))?;
        let objects = TempDir::new().context("cannot make a temporary folder")?;
        std::fs::create_dir(objects.path().join("info"))?;
        let alternates = objects.path().join("info/alternates");
        std::fs::write(alternates, real.as_os_str().as_encoded_bytes())?;
        let mut git = checkout.git.clone().with_variable("GIT_OBJECT_DIRECTORY", objects.path());
        for name in
            ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"]
        {
            git = git.with_variable(name, "listlens");
        }
        Ok(Self { git, _objects: objects })
    }

    pub fn tree_of(&self, commit: &str) -> Result<String> {
        self.git.text(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")])
    }

    /// What `git cherry-pick` would make of `commit` on top of `tree`.
    pub fn pick(&self, tree: &str, commit: &Commit) -> Result<Pick> {
        // A pick is a merge whose base is the commit's parent, so the tree is given that parent.
        let parent = commit.parents.first().context("a commit has no parent")?;
        let ours = ["commit-tree", "--no-gpg-sign", "-m", "trial", "-p", parent, tree];
        let ours = self.git.text(&ours)?;
        let merge = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        let output = self.git.output(&[&merge[..], &[&ours, &commit.sha]].concat())?;
        let stdout = output_text(&output.stdout);
        let mut fields = stdout.split('\0').filter(|field| !field.is_empty());
        match (output.status.code(), fields.next()) {
            (Some(0), Some(merged)) if merged == tree => Ok(Pick::Empty),
            (Some(0), Some(merged)) => Ok(Pick::Applies(merged.to_owned())),
            (Some(1), Some(_)) => Ok(Pick::Conflicts(fields.map(str::to_owned).collect())),
            (Some(129), _) => anyhow::bail!("that needs git 2.38 or later"),
            _ => Err(self.git.failure(&output.stderr)),
        }
    }

    /// The commits that last changed the lines of `path` at which `commit` conflicts with `tree`,
    /// newest first. Commits in the history of `base` are left out.
    pub fn in_the_way(
        &self,
        tree: &str,
        commit: &Commit,
        path: &str,
        base: &str,
    ) -> Result<Vec<String>> {
        let (parent, unwanted) = (format!("{}^", commit.sha), format!("^{base}"));
        let changed = self.changed_lines(&parent, &commit.sha, path)?;
        let mut differing = self.changed_lines(&parent, tree, path)?;
        // Ranges that only touch conflict too.
        differing.retain(|ours| {
            changed.iter().any(|theirs| ours.start <= theirs.end && theirs.start <= ours.end)
        });
        let content = self.git.output(&["cat-file", "blob", &format!("{parent}:{path}")])?.stdout;
        let length = content.split_inclusive(|&byte| byte == b'\n').count();
        let selection = if differing.is_empty() || length == 0 {
            // The conflict is not about lines, but about whether the file exists.
            vec!["--".to_owned(), path.to_owned()]
        } else {
            let lines = |range: &Range<usize>| {
                let (above, below) = (range.start.clamp(1, length), length.min(range.end + 1));
                format!("-L{above},{below}:{path}")
            };
            differing.iter().map(lines).collect()
        };
        let mut args = vec!["log", "--no-merges", "--no-patch", "--format=%H", &parent, &unwanted];
        args.extend(selection.iter().map(String::as_str));
        let is_sha = |line: &&str| line.len() == commit.sha.len() && !line.contains(' ');
        Ok(self.git.text(&args)?.lines().filter(is_sha).map(str::to_owned).collect())
    }

    /// The ranges of lines of a file in `old` that differ in `new`, counted from 0.
    fn changed_lines(&self, old: &str, new: &str, path: &str) -> Result<Vec<Range<usize>>> {
        let diff =
            self.git.text(&["diff-tree", "-r", "-U0", "--histogram", old, new, "--", path])?;
        let ranges = diff.lines().filter_map(hunk::line_ranges);
        Ok(ranges.map(|[old, _]| old).collect())
    }
}
