//! The git checkout that a command is run in, and what it makes of the refs and paths typed there.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Context as _;
use anyhow::{Result, bail};

use super::context::{Context, note};
use crate::archive::View;
use crate::git::{self, Checkout};
use crate::once::get_or_try;
use crate::query::QueryContext;
use crate::record::{CommitId, LocalPatch};
use crate::settings::Settings;
use crate::text;
use crate::triage::{ChangeOrPatch, local};

/// It starts git only when something is typed that the archive cannot make sense of.
pub struct Here<'a> {
    context: &'a Context,
    named: Option<PathBuf>,
    checkout: OnceLock<Option<Checkout>>,
}

const WHO: &str =
    "it is not known who you are; put me = \"LOGIN\" in listlens.toml, or set LISTLENS_ME";

impl<'a> Here<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self::or_at(context, None)
    }

    /// `--checkout` names another than the one around the working directory.
    pub fn or_at(context: &'a Context, named: Option<PathBuf>) -> Self {
        Self { context, named, checkout: OnceLock::new() }
    }

    /// None outside a checkout, and inside one of another project.
    pub fn checkout(&self) -> Result<Option<&Checkout>> {
        let find = || {
            if let Some(folder) = &self.named {
                return Checkout::open(folder).map(Some);
            }
            let Ok(checkout) = Checkout::open(Path::new(".")) else { return Ok(None) };
            let is_related = local::is_related(&self.context.archive()?.view()?, &checkout)?;
            Ok(is_related.then_some(checkout))
        };
        Ok(get_or_try(&self.checkout, find)?.as_ref())
    }

    /// The user: by the setting `me`, or else the first of git's names for them that the archive knows.
    pub fn user(&self, view: &View<'_>) -> Result<Option<String>> {
        if let Some(me) = Settings::load(&self.context.folder()?)?.me {
            let me = me.trim().trim_start_matches('@');
            return Ok(Some(view.index.known_as(me)?.unwrap_or_else(|| me.to_owned())));
        }
        let names = git::user_names().into_iter();
        names.filter_map(|name| view.index.known_as(&name).transpose()).next().transpose()
    }

    /// `typed` itself, unless it is `@me`.
    pub fn person(&self, view: &View<'_>, typed: &str) -> Result<String> {
        if typed.trim().eq_ignore_ascii_case("@me") {
            self.user(view)?.context(WHO)
        } else {
            Ok(typed.to_owned())
        }
    }

    /// What the archive calls the commits of `typed`, oldest first. That is `typed` itself, unless
    /// only git knows it.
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
                let sha = text::head(&commit.sha, 9);
                note(format_args!(
                    "note: {sha} is not upstream's, but has the content of {}",
                    original.short()
                ));
            }
            originals.extend(originals.is_empty().then(|| local::id_of(commit)));
            names.extend(originals.iter().map(ToString::to_string));
        }
        Ok(names)
    }

    /// The same, where one commit is wanted.
    pub fn name(&self, view: &View<'_>, typed: &str) -> Result<String> {
        match <[String; 1]>::try_from(self.names(view, typed)?) {
            Ok([name]) => Ok(name),
            Err(names) => bail!("{typed} has {}; name one", text::counted(names.len(), "commit")),
        }
    }

    /// The change that `typed` names, or else the diff of a commit or range of the user's own.
    pub fn subject(&self, view: &View<'_>, typed: &str) -> Result<ChangeOrPatch> {
        if view.resolve(typed)?.is_empty()
            && let Some(checkout) = self.checkout()?
            && let Some(tip) = checkout.commit(tip_of(typed))?
        {
            if !typed.contains("..") && local::knows(view, &tip)? {
                return ChangeOrPatch::of_change(
                    view,
                    &view.resolve_one(&local::id_of(&tip).to_string())?,
                );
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
    Some(typed.rsplit("..").next().unwrap_or(typed)).filter(|tip| !tip.is_empty()).unwrap_or("HEAD")
}

impl QueryContext for Here<'_> {
    fn me(&self) -> Result<String, String> {
        let me = || self.person(&self.context.archive()?.view()?, "@me");
        me().map_err(|error| format!("{error:#}"))
    }

    fn path(&self, typed: &str) -> Option<String> {
        let path = Path::new(typed);
        let is_outright = path.is_absolute() || [".", ".."].iter().any(|it| path.starts_with(it));
        // A bare file name is searched for in every directory, as it is outside a checkout.
        if !is_outright && !(path.is_dir() || typed.contains('/') && path.exists()) {
            return None;
        }
        let checkout = self.checkout().ok()??;
        let (from_root, prefix) = (checkout.path_of(path)?, checkout.prefix().ok()?);
        let is_rooted_already = prefix.is_empty() && checkout.has_path(typed);
        (is_outright || !is_rooted_already)
            .then(|| (prefix + &from_root).trim_end_matches('/').to_owned())
    }

    fn commits(&self, typed: &str) -> Option<Vec<CommitId>> {
        let checkout = self.checkout().ok()??;
        let shas = match checkout.range(typed) {
            Ok(shas) => shas.unwrap_or_else(|| vec![typed.to_owned()]),
            Err(error) => {
                note(format_args!("warning: {error}"));
                return None;
            }
        };
        checkout.commits(&shas).ok()?.iter().map(|it| it.as_ref().map(local::id_of)).collect()
    }
}
