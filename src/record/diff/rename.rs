//! The files that a commit moved. Most mail shows a move only as a removal and an addition.

use foldhash::{HashMap, HashSet};

use crate::record::diff::{self, Line};
use crate::record::{Body, PathStatus, Record};

/// A line in more of the added files than this, such as one of the licence, tells them not apart.
const MOST_SHARING: usize = 8;
/// A file with fewer lines of its own is alike another by chance.
const LEAST_LINES: usize = 3;

/// The old and the new path of each: as the mail says, else by their lines, else by their names.
pub fn find<'a>(record: &'a Record, body: &'a Body) -> Vec<(&'a str, &'a str)> {
    let changes = record.paths.iter().chain(body.files().map(|file| &file.change));
    let stated = changes.filter_map(|file| Some((file.renamed_from.as_deref()?, &*file.path)));
    let with = |status| {
        let files = record.paths.iter().filter(move |file| file.status == status);
        Vec::from_iter(files.map(|file| &*file.path))
    };
    let (removed, added) = (with(PathStatus::Removed), with(PathStatus::Added));
    let mut pairs = Vec::from_iter(stated);
    if !removed.is_empty() && !added.is_empty() {
        let gone = HashSet::from_iter(removed.iter().copied());
        let copies = body.details.copies.iter().map(|(old, new)| (&**old, &**new));
        pairs.extend(copies.filter(|(old, _)| gone.contains(old)));
        let lines = lines_of_whole_files(body);
        pairs.extend(alike(&removed, &added, &lines));
        pairs.extend(
            namesakes(&removed, &added)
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

fn lines_of_whole_files(body: &Body) -> Lines<'_> {
    let whole = body.files().filter(|file| file.change.status != PathStatus::Modified);
    let with_lines = whole.map(|file| {
        let lines = diff::lines(&file.hunks).filter_map(|line| match line {
            Line::Added(text) | Line::Removed(text) => Some(text.trim()),
            Line::Header(_) | Line::Context(_) => None,
        });
        let telling = lines.filter(|text| text.contains(char::is_alphanumeric));
        (&*file.change.path, HashSet::from_iter(telling))
    });
    with_lines.filter(|(_, lines)| !lines.is_empty()).collect()
}

/// The pairs that share half of the larger file, as git asks, the most alike first.
fn alike<'a>(removed: &[&'a str], added: &[&'a str], lines: &Lines<'_>) -> Vec<(&'a str, &'a str)> {
    let lines_of = |path: &str| lines.get(path).into_iter().flatten().copied();
    let mut holders = HashMap::<&str, Vec<&str>>::default();
    for &new in added {
        lines_of(new).for_each(|line| holders.entry(line).or_default().push(new));
    }
    let is_telling = |line: &&str| holders.get(line).is_none_or(|all| all.len() <= MOST_SHARING);
    let size = |&path: &&'a str| (path, lines_of(path).filter(is_telling).count());
    let sizes = HashMap::from_iter(removed.iter().chain(added).map(size));
    let mut scored = Vec::new();
    for &old in removed {
        let mut shared = HashMap::<&str, usize>::default();
        for &new in lines_of(old).filter(is_telling).filter_map(|it| holders.get(it)).flatten() {
            *shared.entry(new).or_default() += 1;
        }
        for (new, shared) in shared {
            let percent = 100 * shared / sizes[old].max(sizes[new]);
            let is_namesake = file_name(old) == file_name(new);
            if percent >= 50 && (shared >= LEAST_LINES || is_namesake) {
                scored.push((100 - percent, !is_namesake, old, new));
            }
        }
    }
    scored.sort_unstable();
    scored.into_iter().map(|(.., old, new)| (old, new)).collect()
}

/// The files of a name that was removed once and added once.
fn namesakes<'a>(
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

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The directories that may have moved with a file: `a/x/f` to `b/x/f` gives `a/x`, and `a`.
pub fn directories<'a>(old: &'a str, new: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let above = |&(old, new): &(&'a str, &'a str)| {
        let ((old, old_name), (new, new_name)) = (old.rsplit_once('/')?, new.rsplit_once('/')?);
        (old_name == new_name && old != new).then_some((old, new))
    };
    std::iter::successors(Some((old, new)), above).skip(1)
}
