//! When segments are merged.
//!
//! Every search visits every segment, and every merge writes its documents again. So the small
//! segments of live mail are merged early, and the large ones of an import once.

use std::collections::BTreeMap;

use tantivy::SegmentMeta;
use tantivy::indexer::{MergeCandidate, MergePolicy};

/// The tiers: a bound on a segment's documents, and how many such segments are merged.
const TIERS: [(u32, usize); 3] = [(100, 8), (1_500, 8), (100_000, 28)];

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
        assert_eq!(merged(&[&[2; 7], &[500; 7], &[9_000; 27], &[200_000; 50]]), [0; 0]);
        assert_eq!(merged(&[&[2; 9], &[9_000; 28]]), [8, 28]);
    }
}
