//! When segments are merged.
//!
//! Every search visits every segment, and every merge writes its documents again. So the small
//! segments of live mail are merged early, and the large ones of an import twice.

use std::collections::BTreeMap;

use tantivy::SegmentMeta;
use tantivy::indexer::{MergeCandidate, MergePolicy};

/// The tiers: a bound on a segment's documents, and how many such segments are merged.
const TIERS: [(u32, usize); 4] = [(100, 8), (1_500, 8), (40_000, 16), (500_000, 8)];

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_full_tier_is_merged() {
        let index = tantivy::Index::create_in_ram(super::super::schema::FIELDS.schema.clone());
        let merged = |sizes: &[&[u32]]| -> Vec<usize> {
            let meta =
                |docs| index.new_segment_meta(tantivy::index::SegmentId::generate_random(), docs);
            let segments: Vec<_> = sizes.concat().into_iter().map(meta).collect();
            Tiers.compute_merge_candidates(&segments).iter().map(|merge| merge.0.len()).collect()
        };
        assert_eq!(merged(&[&[2; 7], &[500; 7], &[9_000; 15], &[600_000; 50]]), [0; 0]);
        assert_eq!(merged(&[&[2; 9], &[9_000; 16], &[100_000; 8]]), [8, 16, 8]);
    }

    #[test]
    fn a_year_of_small_commits_leaves_few_segments() {
        let index = tantivy::Index::create_in_ram(super::super::schema::FIELDS.schema.clone());
        let meta =
            |docs| index.new_segment_meta(tantivy::index::SegmentId::generate_random(), docs);
        let (mut segments, mut most, mut written) = (Vec::new(), 0, 0);
        // Four mails every five minutes, with their changes and diffs.
        let (commits, docs) = (365 * 24 * 12, 12);
        for _ in 0..commits {
            segments.push(meta(docs));
            while let Some(MergeCandidate(ids)) = Tiers.compute_merge_candidates(&segments).pop() {
                let merged = segments.extract_if(.., |segment| ids.contains(&segment.id()));
                let size = merged.map(|segment| segment.num_docs()).sum();
                segments.push(meta(size));
                written += size;
            }
            most = segments.len().max(most);
        }
        assert!(most <= 40 && written <= 6 * commits * docs, "{most} segments, {written} written");
    }
}
