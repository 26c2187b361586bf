//! Finds the files that a commit renamed. Most mail shows a rename only as a removal and an
//! addition.

use foldhash::{HashMap, HashSet};

use crate::record::diff::{self, Line};
use crate::record::{Body, PathStatus, Record};
use crate::text::file_name;

/// A line that more added files share, such as one of the licence, does not tell them apart.
const MAX_FILES_PER_LINE: usize = 8;
/// Files with different names can share fewer lines than this by chance.
const MIN_SHARED_LINES: usize = 3;

/// Returns the old and the new path of each renamed file. Renames that the mail states come first,
/// then files with similar content, then files with the same name.
pub fn find<'a>(record: &'a Record, body: &'a Body) -> Vec<(&'a str, &'a str)> {
    let changes = record.paths.iter().chain(body.files().map(|file| &file.change));
    let stated = changes.filter_map(|file| Some((file.renamed_from.as_deref()?, &*file.path)));
    let paths_with = |status| {
        let files = record.paths.iter().filter(move |file| file.status == status);
        Vec::from_iter(files.map(|file| &*file.path))
    };
    let (removed, added) = (paths_with(PathStatus::Removed), paths_with(PathStatus::Added));
    let mut pairs = Vec::from_iter(stated);
    if !removed.is_empty() && !added.is_empty() {
        let gone = HashSet::from_iter(removed.iter().copied());
        let copies = body.details.copies.iter().map(|(old, new)| (&**old, &**new));
        pairs.extend(copies.filter(|(old, _)| gone.contains(old)));
        let lines = lines_of_added_and_removed_files(body);
        pairs.extend(pair_by_content(&removed, &added, &lines));
        pairs.extend(
            pair_by_name(&removed, &added)
                .filter(|(old, new)| !lines.contains_key(old) || !lines.contains_key(new)),
        );
    }
    let mut taken = HashSet::default();
    pairs.retain(|&(old, new)| {
        let is_free = !taken.contains(old) && !taken.contains(new);
        taken.extend([old, new].into_iter().filter(|_| is_free));
        is_free
    });
    pairs
}

type Lines<'a> = HashMap<&'a str, HashSet<&'a str>>;

fn lines_of_added_and_removed_files(body: &Body) -> Lines<'_> {
    let added_or_removed = body.files().filter(|file| file.change.status != PathStatus::Modified);
    let with_lines = added_or_removed.map(|file| {
        let lines = diff::lines(&file.hunks).filter_map(|line| match line {
            Line::Added(text) | Line::Removed(text) => Some(text.trim()),
            Line::Header(_) | Line::Context(_) => None,
        });
        let with_words = lines.filter(|text| text.contains(char::is_alphanumeric));
        (&*file.change.path, HashSet::from_iter(with_words))
    });
    with_lines.filter(|(_, lines)| !lines.is_empty()).collect()
}

/// The pairs that share half of the larger file, which is git's threshold too, best first.
fn pair_by_content<'a>(
    removed: &[&'a str],
    added: &[&'a str],
    lines: &Lines<'_>,
) -> Vec<(&'a str, &'a str)> {
    let lines_of = |path: &str| lines.get(path).into_iter().flatten().copied();
    let mut files_by_line = HashMap::<&str, Vec<&str>>::default();
    for &new in added {
        lines_of(new).for_each(|line| files_by_line.entry(line).or_default().push(new));
    }
    let is_rare =
        |line: &&str| files_by_line.get(line).is_none_or(|all| all.len() <= MAX_FILES_PER_LINE);
    let size = |&path: &&'a str| (path, lines_of(path).filter(is_rare).count());
    let sizes = HashMap::from_iter(removed.iter().chain(added).map(size));
    let mut scored = Vec::new();
    for &old in removed {
        let mut shared = HashMap::<&str, usize>::default();
        for &new in lines_of(old).filter(is_rare).filter_map(|it| files_by_line.get(it)).flatten() {
            *shared.entry(new).or_default() += 1;
        }
        for (new, shared) in shared {
            let percent = 100 * shared / sizes[old].max(sizes[new]);
            let has_same_name = file_name(old) == file_name(new);
            if percent >= 50 && (shared >= MIN_SHARED_LINES || has_same_name) {
                scored.push((100 - percent, !has_same_name, old, new));
            }
        }
    }
    scored.sort_unstable();
    scored.into_iter().map(|(.., old, new)| (old, new)).collect()
}

/// Pairs the files whose name was removed once and added once.
fn pair_by_name<'a>(
    removed: &[&'a str],
    added: &[&'a str],
) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
    let mut by_name = std::collections::BTreeMap::<&str, [Vec<&str>; 2]>::new();
    for (side, paths) in [removed, added].into_iter().enumerate() {
        paths.iter().for_each(|path| by_name.entry(file_name(path)).or_default()[side].push(path));
    }
    by_name.into_values().filter_map(|[old, new]| match (&old[..], &new[..]) {
        (&[old], &[new]) => Some((old, new)),
        _ => None,
    })
}

/// The directories that may have moved with a file: `a/x/f` to `b/x/f` gives `a/x`, and `a`.
pub fn directories<'a>(old: &'a str, new: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let above = |&(old, new): &(&'a str, &'a str)| {
        let ((old, old_name), (new, new_name)) = (old.rsplit_once('/')?, new.rsplit_once('/')?);
        (old_name == new_name && old != new).then_some((old, new))
    };
    std::iter::successors(Some((old, new)), above).skip(1)
}
