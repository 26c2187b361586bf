//! Tests of finding gaps, from the chain of pushes and from the silences of a list.

use jiff::{SignedDuration, Timestamp};

use super::{Coverage, Gap};
use crate::record::{Kind, Record, Source};

fn hour(count: i64) -> Timestamp {
    "2026-03-02T00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_hours(count)
}

fn mail(list: &str, at: i64) -> Record {
    let (lists, date) = (vec![list.to_owned()], Some(hour(at)));
    Record { kind: Kind::Comment, lists, date, ..Record::default() }
}

/// The push from head `old` to `new`, `at` hours in.
fn push(at: i64, old: i64, new: i64) -> Record {
    let (old, new) = (old + 1, new + 1);
    let id = format!("llvm/llvm-project/push/refs/heads/main/{old:06x}-{new:06x}@github.com");
    let (record, branches) = (mail("all-commits", at), vec!["main".to_owned()]);
    let source = Source { header_id: Some(id), date: record.date, branches, ..Source::default() };
    let branches = source.branches.clone();
    Record { kind: Kind::Commit, branches, sources: vec![source], ..record }
}

/// The gaps that are left after the records have been added one at a time.
fn find_gaps(records: &[Record]) -> Vec<Gap> {
    let mut coverage = Coverage::default();
    coverage.add_dates(records.iter());
    for (nth, record) in records.iter().enumerate() {
        coverage.add_steps(records[..nth].iter(), [record].into_iter());
    }
    coverage.gaps(hour(9000))
}

/// Each gap's hours, and whether it is proved.
fn gaps(records: &[Record]) -> Vec<(i64, i64, bool)> {
    let at = |date: Timestamp| date.duration_since(hour(0)).as_hours();
    find_gaps(records).iter().map(|gap| (at(gap.after), at(gap.before), gap.proved)).collect()
}

#[test]
fn just_the_lost_pushes_are_gaps_in_any_order_and_with_repeats() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let kept = Vec::from_iter((0..40).filter(|_| random.u8(..5) > 0));
        let lost = kept.windows(2).filter(|pair| pair[1] > pair[0] + 1);
        let mut pushes = Vec::from_iter(kept.iter().map(|&at| push(at, at, at + 1)));
        pushes.extend_from_within(..3);
        random.shuffle(&mut pushes);
        assert_eq!(gaps(&pushes), Vec::from_iter(lost.map(|pair| (pair[0], pair[1], true))));
    }
}

#[test]
fn two_commits_with_the_same_six_digits_neither_hide_nor_make_a_gap() {
    let complete = [push(1, 0, 7), push(2, 7, 2), push(3, 2, 3), push(4, 3, 7), push(5, 7, 5)];
    assert_eq!(gaps(&complete), []);
    assert_eq!(gaps(&[&complete[..3], &complete[4..]].concat()), [(3, 5, true)]);
}

#[test]
fn a_gap_between_pushes_dated_out_of_order_runs_forward_and_follows_the_earlier_push() {
    for next in [4, 5] {
        let pushes = [push(1, 0, 1), push(5, 1, 2), push(next, 3, 4), push(8, 4, 5)];
        assert_eq!(gaps(&pushes), [(next, 5, true)]);
        let is_met_from = |at| find_gaps(&pushes)[0].meets(&(hour(at)..hour(9)));
        assert_eq!([1, 5, 6].map(is_met_from), [true, true, false]);
    }
}

#[test]
fn a_silent_working_day_is_a_gap_but_a_weekend_is_not() {
    let is_working = |at: &i64| (at - 8).rem_euclid(7 * 24) < 5 * 24 && (at - 8) % 24 > 8;
    let complete = Vec::from_iter((8..8 * 7 * 24).filter(is_working));
    let of = |hours: &[i64]| gaps(&Vec::from_iter(hours.iter().map(|&at| mail("cfe-commits", at))));
    assert_eq!(of(&complete), []);
    let wednesday = 23 * 24 + 8;
    let with_gap = complete.iter().copied().filter(|at| !(wednesday..wednesday + 24).contains(at));
    assert_eq!(of(&Vec::from_iter(with_gap)), [(wednesday, wednesday + 33, false)]);
    assert_eq!(of(&[&[-400_000], &complete[..], &[400_000]].concat()), [], "two have wrong dates");
}

#[test]
fn a_list_that_comes_in_bursts_has_no_gaps() {
    let bursts = (0..4).flat_map(|burst| (0..60).map(move |at| burst * 2000 + at * 9));
    assert_eq!(gaps(&Vec::from_iter(bursts.map(|at| mail("llvm-branch-commits", at)))), []);
}
