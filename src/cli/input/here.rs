//! Interprets what the user typed in the light of where the command runs: `HEAD~3` and relative
//! paths by the surrounding git checkout, and `@me` by the settings or git's configuration.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context as _, Result, bail};

use crate::archive::View;
use crate::cli::context::{Context, note};
use crate::git::{self, Checkout};
use crate::once::get_or_try;
use crate::query::QueryContext;
use crate::record::{CommitId, LocalPatch};
use crate::settings::Settings;
use crate::text;
use crate::triage::{ChangeOrPatch, local};

/// The checkout is opened on first use, so a command that needs none never starts git.
pub struct Here<'a> {
    context: &'a Context,
    folder: Option<PathBuf>,
    checkout: OnceLock<Option<Checkout>>,
}

const UNKNOWN_USER: &str =
    "it is not known who you are; put me = \"LOGIN\" in listlens.toml, or set LISTLENS_ME";

impl<'a> Here<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self::or_at(context, None)
    }

    /// `folder` is the value of `--checkout`, and defaults to the working directory.
    pub fn or_at(context: &'a Context, folder: Option<PathBuf>) -> Self {
        Self { context, folder, checkout: OnceLock::new() }
    }

    /// Returns None outside a checkout, and in a checkout of an unrelated project.
    pub fn checkout(&self) -> Result<Option<&Checkout>> {
        let find = || {
            if let Some(folder) = &self.folder {
                return Checkout::open(folder).map(Some);
            }
            let Ok(checkout) = Checkout::open(Path::new(".")) else { return Ok(None) };
            let is_related = local::is_related(&self.context.archive()?.view()?, &checkout)?;
            Ok(is_related.then_some(checkout))
        };
        Ok(get_or_try(&self.checkout, find)?.as_ref())
    }

    /// The setting `me`, or else the first of git's names for the user that the archive knows.
    pub fn user(&self, view: &View<'_>) -> Result<Option<String>> {
        if let Some(me) = Settings::load(&self.context.folder()?)?.me {
            let me = me.trim().trim_start_matches('@');
            return Ok(Some(view.index.known_as(me)?.unwrap_or_else(|| me.to_owned())));
        }
        let names = git::user_names().into_iter();
        names.filter_map(|name| view.index.known_as(&name).transpose()).next().transpose()
    }

    /// Replaces `@me` with the user's name, and returns any other name as it is.
    pub fn person(&self, view: &View<'_>, typed: &str) -> Result<String> {
        if typed.trim().eq_ignore_ascii_case("@me") {
            self.user(view)?.context(UNKNOWN_USER)
        } else {
            Ok(typed.to_owned())
        }
    }

    /// Translates a ref or a range that only git knows into the archive's names for its commits,
    /// oldest first. A local pick becomes its upstream original. Any other text is returned as it
    /// is.
    pub fn names(&self, view: &View<'_>, typed: &str) -> Result<Vec<String>> {
        let as_typed = vec![typed.to_owned()];
        if !view.resolve(typed)?.is_empty() {
            return Ok(as_typed);
        }
        let Some(checkout) = self.checkout()? else { return Ok(as_typed) };
        let shas = checkout.range(typed)?.unwrap_or_else(|| as_typed.clone());
        let mut names = Vec::new();
        for commit in checkout.commits(&shas)?.iter().rev() {
            let Some(commit) = commit else { return Ok(as_typed) };
            let mut originals = Vec::new();
            if !local::knows(view, commit)?
                && let Some(own) = local::read(checkout, &[commit])?.get(&commit.sha)
            {
                originals = local::originals(view, own)?;
            }
            for original in &originals {
                let (sha, name) = (text::head(&commit.sha, 9), original.short());
                note(format_args!("note: {sha} is not upstream's, but has the content of {name}"));
            }
            originals.extend(originals.is_empty().then(|| local::id_of(commit)));
            names.extend(originals.iter().map(ToString::to_string));
        }
        Ok(names)
    }

    /// Like `names`, but more than one commit is an error.
    pub fn name(&self, view: &View<'_>, typed: &str) -> Result<String> {
        match <[String; 1]>::try_from(self.names(view, typed)?) {
            Ok([name]) => Ok(name),
            Err(names) => bail!("{typed} has {}; name one", text::counted(names.len(), "commit")),
        }
    }

    /// The change that `typed` names, or else the diff of a commit or range of the user's own.
    pub fn change_or_patch(&self, view: &View<'_>, typed: &str) -> Result<ChangeOrPatch> {
        if view.resolve(typed)?.is_empty()
            && let Some(checkout) = self.checkout()?
            && let Some(tip) = checkout.commit(tip_of(typed))?
        {
            if !typed.contains("..") && local::knows(view, &tip)? {
                let change = view.resolve_one(&local::id_of(&tip).to_string())?;
                return ChangeOrPatch::of_change(view, &change);
            }
            let patch = LocalPatch::parse(&checkout.diff_of(typed)?)?;
            let (title, author) = (text::field(tip.title()), tip.author);
            return Ok(ChangeOrPatch::of_patch(LocalPatch { title, author, ..patch }));
        }
        ChangeOrPatch::of_change(view, &view.resolve_one(typed)?)
    }
}

/// The newest commit of `A..B`, or the one that `typed` names.
pub fn tip_of(typed: &str) -> &str {
    typed.rsplit("..").next().filter(|tip| !tip.is_empty()).unwrap_or("HEAD")
}

impl QueryContext for Here<'_> {
    fn me(&self) -> Result<String, String> {
        let me = || self.person(&self.context.archive()?.view()?, "@me");
        me().map_err(|error| format!("{error:#}"))
    }

    fn path(&self, typed: &str) -> Option<String> {
        let path = Path::new(typed);
        let is_explicit = path.is_absolute() || [".", ".."].iter().any(|it| path.starts_with(it));
        // A bare file name is left alone, so that it matches in every directory.
        if !(is_explicit || path.is_dir() || typed.contains('/') && path.exists()) {
            return None;
        }
        let checkout = self.checkout().ok()??;
        let (from_root, prefix) = (checkout.path_of(path)?, checkout.prefix().ok()?);
        let is_from_root = prefix.is_empty() && checkout.has_path(typed);
        (is_explicit || !is_from_root)
            .then(|| (prefix + &from_root).trim_end_matches('/').to_owned())
    }

    fn commits(&self, typed: &str) -> Option<Vec<CommitId>> {
        let checkout = self.checkout().ok()??;
        let warn = |error: &_| note(format_args!("warning: {error}"));
        let range = checkout.range(typed).inspect_err(warn).ok()?;
        let shas = range.unwrap_or_else(|| vec![typed.to_owned()]);
        checkout.commits(&shas).ok()?.iter().map(|it| it.as_ref().map(local::id_of)).collect()
    }
}
