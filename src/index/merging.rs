//! When segments are merged.
//!
//! Every search visits every segment, and every merge writes its documents again. So while a writer is at
//! work it merges only full tiers, which writes the mail of an import three times. When it closes, it
//! merges the pile that this has left.

use std::collections::BTreeMap;

use tantivy::SegmentMeta;
use tantivy::index::SegmentId;
use tantivy::indexer::{MergeCandidate, MergePolicy};

/// The tiers: a bound on a segment's documents, and how many such segments are merged.
const TIERS: [(u32, usize); 4] = [(100, 8), (1_500, 8), (40_000, 16), (LARGE, 8)];
/// A segment of this many documents is not merged again.
const LARGE: u32 = 500_000;
/// This many segments that are not large make a pile.
const PILE: usize = 8;
/// A segment dwarfs others if it is more than so many times their size.
const DWARFING: u32 = 8;

#[derive(Debug)]
pub(super) struct Tiers;

impl MergePolicy for Tiers {
    fn compute_merge_candidates(&self, segments: &[SegmentMeta]) -> Vec<MergeCandidate> {
        let mut tiers = BTreeMap::<_, Vec<_>>::new();
        for segment in segments {
            if let Some(tier) = TIERS.iter().find(|(bound, _)| segment.num_docs() < *bound) {
                tiers.entry(tier).or_default().push(segment.id());
            }
        }
        let groups = tiers.iter().flat_map(|(&&(_, count), ids)| ids.chunks_exact(count));
        groups.map(|ids| MergeCandidate(ids.to_vec())).collect()
    }
}

/// The segments to merge, if there is a pile. The largest of them must not dwarf the others together, or
/// it would be written again and again for little gain.
pub(super) fn pile(mut segments: Vec<SegmentMeta>) -> Option<Vec<SegmentId>> {
    segments.retain(|segment| segment.num_docs() < LARGE);
    segments.sort_by_key(SegmentMeta::num_docs);
    let (mut smaller, mut count) = (0, 0);
    for (nth, segment) in segments.iter().enumerate() {
        if smaller >= LARGE {
            break;
        }
        if segment.num_docs() <= smaller * DWARFING {
            count = nth + 1;
        }
        smaller += segment.num_docs();
    }
    (segments.len() >= PILE && count > 1)
        .then(|| segments[..count].iter().map(|it| it.id()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn segments(sizes: &[&[u32]]) -> Vec<SegmentMeta> {
        let index = tantivy::Index::create_in_ram(super::super::schema::FIELDS.schema.clone());
        let meta = |docs| index.new_segment_meta(SegmentId::generate_random(), docs);
        sizes.concat().into_iter().map(meta).collect()
    }

    #[test]
    fn only_a_full_tier_is_merged() {
        let merged = |sizes: &[&[u32]]| -> Vec<usize> {
            Tiers.compute_merge_candidates(&segments(sizes)).iter().map(|it| it.0.len()).collect()
        };
        assert_eq!(merged(&[&[2; 7], &[500; 7], &[9_000; 15], &[600_000; 50]]), [0; 0]);
        assert_eq!(merged(&[&[2; 9], &[9_000; 16], &[100_000; 8]]), [8, 16, 8]);
    }

    #[test]
    fn a_pile_leaves_out_what_is_large_or_would_dwarf_it() {
        let merged = |sizes: &[&[u32]]| pile(segments(sizes)).map(|ids| ids.len());
        assert_eq!(merged(&[&[9_000; 7], &[600_000; 5]]), None);
        assert_eq!(merged(&[&[9_000; 15], &[100_000; 2], &[600_000; 5]]), Some(17));
        assert_eq!(merged(&[&[12; 7], &[100_000]]), Some(7));
        assert_eq!(merged(&[&[400_000; 7], &[12]]), Some(3));
    }

    #[test]
    fn a_year_of_small_commits_leaves_few_segments() {
        let index = tantivy::Index::create_in_ram(super::super::schema::FIELDS.schema.clone());
        let meta = |docs| index.new_segment_meta(SegmentId::generate_random(), docs);
        // Four mails every five minutes, with their changes and diffs.
        let (commits, docs) = (365 * 24 * 12, 12);
        for (is_closing, most_segments, most_writes) in [(false, 40, 6), (true, 9, 30)] {
            let (mut segments, mut most, mut written) = (Vec::new(), 0, 0);
            let next = |segments: &[SegmentMeta]| {
                let full_tier = Tiers.compute_merge_candidates(segments).pop().map(|it| it.0);
                full_tier.or_else(|| pile(segments.to_vec()).filter(|_| is_closing))
            };
            for _ in 0..commits {
                segments.push(meta(docs));
                while let Some(ids) = next(&segments) {
                    let merged = segments.extract_if(.., |segment| ids.contains(&segment.id()));
                    let size = merged.map(|segment| segment.num_docs()).sum();
                    segments.push(meta(size));
                    written += size;
                }
                most = segments.len().max(most);
            }
            let writes = written / (commits * docs);
            assert!(
                most <= most_segments && writes < most_writes,
                "{most} segments, {writes} writes"
            );
        }
    }
}
