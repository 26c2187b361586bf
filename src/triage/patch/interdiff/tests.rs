//! Makes random edits to files, and checks that the interdiff of their diffs gives the right
//! result.

use super::compare::{compare, cut};
use super::net_diff;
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
    cut(0, 0, "", &net_diff::lines(&old, &new))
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

/// Makes some random commits to `base`, and returns the resulting file and their net diff.
fn push(base: &[String], random: &mut fastrand::Rng) -> (Vec<String>, Vec<Hunk>) {
    let (mut file, mut commits) = (base.to_vec(), Vec::new());
    for _ in 0..random.usize(1..4) {
        let next = edited(&file, random);
        commits.push(hunks(&std::mem::replace(&mut file, next), &file));
    }
    (file, net_diff::compose(commits.iter().map(Vec::as_slice)).unwrap())
}

#[test]
fn on_the_same_base_the_interdiff_turns_one_result_into_the_other() {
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
        let mut new_base = base.clone();
        new_base.insert(random.usize(..40), "upstream\n".to_owned());
        new_base[random.usize(..40)] = "upstream too\n".to_owned();
        let at = random.usize(..40);
        let with = |lines: &[String], word: &str| {
            let at = lines.iter().position(|line| *line == base[at])?;
            Some(hunks(lines, &[&lines[..at], &[word.to_owned()], &lines[at + 1..]].concat()))
        };
        for (word, changed) in [("left\n", &[][..]), ("right\n", &["-left", "+right"])] {
            let Some((a, b)) = with(&base, "left\n").zip(with(&new_base, word)) else { continue };
            let hunks = compare(&a, &b, true).hunks;
            let lines =
                hunks.iter().flat_map(|hunk| &hunk.lines).filter(|it| it.sign != Sign::Context);
            assert_eq!(Vec::from_iter(lines.map(Line::signed)), changed, "{seed}");
        }
    }
}

#[test]
fn a_rebase_elsewhere_hides_no_edit_among_repeated_lines() {
    let sorted = |lines: &[String], hunks: &[Hunk], sign: Sign| {
        let edits = hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.sign == sign);
        let mut all = Vec::from_iter(lines.iter().chain(edits.map(|line| &line.text)).cloned());
        all.sort();
        all
    };
    let mut unsure = 0;
    for seed in 0..3000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let line = |n| match random.usize(..5) {
            common @ ..3 => ["}\n", "\n", "ret void\n"][common].to_owned(),
            _ => format!("line {n}\n"),
        };
        let base = Vec::from_iter((0..30).map(line));
        let first = edited(&base, &mut random);
        let second = edited(if random.bool() { &first } else { &base }, &mut random);
        let (mut b, shift) = (hunks(&base, &second), random.usize(..3));
        for hunk in &mut b {
            let (old, new) = (hunk.old_offset + shift, hunk.new_offset + shift);
            *hunk = Hunk::new(old, new, "", hunk.lines.clone());
        }
        let found = compare(&hunks(&base, &first), &b, true);
        let [with_added, with_removed] = [(&first, Sign::Added), (&second, Sign::Removed)]
            .map(|(lines, sign)| sorted(lines, &found.hunks, sign));
        let is_right = with_added == with_removed && (first == second || !found.hunks.is_empty());
        assert!(is_right || !found.notes.is_empty(), "{seed}");
        unsure += usize::from(!is_right);
    }
    assert!(unsure < 30, "{unsure} have only a note");
}

#[test]
fn an_edit_that_moves_to_a_similar_function_gets_a_note() {
    let lines = |text: &str| Vec::from_iter(text.split_inclusive(' ').map(str::to_owned));
    let edit = hunks(&lines("a b c d e f "), &lines("a b c wipe d e f ")).remove(0).lines;
    let [a, b] =
        [(1, " user()"), (50, " admin()")].map(|(at, it)| [Hunk::new(at, at, it, edit.clone())]);
    let notes = compare(&a, &b, true).notes;
    assert!(notes.concat().contains("`user()` is now `admin()`"), "{notes:?}");
}
