//! Random edits, against the files that they make.

use super::compare::{compare, cut};
use super::net;
use crate::triage::patch::file::{Hunk, Line, Sign};

fn edited(lines: &[String], random: &mut fastrand::Rng) -> Vec<String> {
    let mut lines = lines.to_vec();
    for _ in 0..random.usize(..4) {
        let start = random.usize(..=lines.len());
        let end = lines.len().min(start + random.usize(..3));
        let words = ["}\n", "\n", "spin\n", "stop\n"];
        let new =
            Vec::from_iter((0..random.usize(..3)).map(|_| words[random.usize(..4)].to_owned()));
        lines.splice(start..end, new);
    }
    lines
}

fn hunks(old: &[String], new: &[String]) -> Vec<Hunk> {
    let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(String::as_str)));
    cut(0, 0, "", &net::lines(&old, &new))
}

fn applied(lines: &[String], hunks: &[Hunk]) -> Vec<String> {
    let mut lines = lines.to_vec();
    for hunk in hunks {
        let side = |is_on_it: fn(&Line) -> bool| {
            Vec::from_iter(hunk.lines.iter().filter(|it| is_on_it(it)).map(|it| it.text.clone()))
        };
        let (old, start) = (side(Line::is_old), hunk.new_offset);
        assert_eq!(Vec::from_iter(lines.splice(start..start + old.len(), side(Line::is_new))), old);
    }
    lines
}

/// What some commits make of `base`, and their net diff.
fn push(base: &[String], random: &mut fastrand::Rng) -> (Vec<String>, Vec<Hunk>) {
    let (mut file, mut commits) = (base.to_vec(), Vec::new());
    for _ in 0..random.usize(1..4) {
        let next = edited(&file, random);
        commits.push(hunks(&std::mem::replace(&mut file, next), &file));
    }
    (file, net::compose(commits.iter().map(Vec::as_slice)).unwrap())
}

#[test]
fn on_one_base_it_is_the_diff_of_the_results() {
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let base = Vec::from_iter((0..random.usize(..60)).map(|n| format!("line {}\n", n % 25)));
        let [(first, a), (second, b)] = [(); 2].map(|()| push(&base, &mut random));
        assert_eq!(applied(&base, &a), first, "{seed}");
        assert_eq!(applied(&first, &compare(&a, &b, false).hunks), second, "{seed}");
    }
}

#[test]
fn what_a_rebase_brings_is_never_a_change() {
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let base = Vec::from_iter((0..40).map(|n| format!("line {n}\n")));
        let mut moved_on = base.clone();
        moved_on.insert(random.usize(..40), "upstream\n".to_owned());
        moved_on[random.usize(..40)] = "upstream too\n".to_owned();
        let at = random.usize(..40);
        let with = |lines: &[String], word: &str| {
            let at = lines.iter().position(|line| *line == base[at])?;
            Some(hunks(lines, &[&lines[..at], &[word.to_owned()], &lines[at + 1..]].concat()))
        };
        for (word, changed) in [("left\n", &[][..]), ("right\n", &["-left", "+right"])] {
            let Some((a, b)) = with(&base, "left\n").zip(with(&moved_on, word)) else { continue };
            let hunks = compare(&a, &b, true).hunks;
            let lines =
                hunks.iter().flat_map(|hunk| &hunk.lines).filter(|it| it.sign != Sign::Kept);
            assert_eq!(Vec::from_iter(lines.map(Line::signed)), changed, "{seed}");
        }
    }
}
