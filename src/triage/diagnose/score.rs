//! Adds up the points of a candidate, keeps the reasons for them, and judges whether the best
//! candidate is likely to be right.

/// A signal with fewer points is too weak to be shown as evidence.
const FEWEST_POINTS_SHOWN: f32 = 0.8;
const MAX_SHOWN: usize = 4;

#[derive(Default)]
pub(super) struct Score {
    pub total: f32,
    evidence: Vec<(f32, String)>,
}

impl Score {
    pub fn add(&mut self, points: f32, evidence: String) {
        self.total += points;
        self.evidence.extend((points >= FEWEST_POINTS_SHOWN).then_some((points, evidence)));
    }

    /// Adds points that give a reader nothing to check, such as those for a change's size.
    pub fn add_silently(&mut self, points: f32) {
        self.total += points;
    }

    pub fn has_evidence(&self) -> bool {
        !self.evidence.is_empty()
    }

    /// The few strongest reasons, strongest first.
    pub fn into_evidence(mut self) -> Vec<String> {
        self.evidence.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.evidence.into_iter().take(MAX_SHOWN).map(|(_, evidence)| evidence).collect()
    }
}

/// Whether the first of `totals`, which are in falling order, is likely to be the answer.
///
/// A total is read as the logarithm of odds, and "none of these" competes with the total `none`.
/// The first must have four fifths of all the odds, so it must be both high and well ahead. With
/// `none` at 9, the totals 12 and 8 pass; 12 and 11 do not, and neither does 10 alone.
pub(super) fn is_first_likely(mut totals: impl Iterator<Item = f32>, none: f32) -> bool {
    let Some(best) = totals.next() else { return false };
    totals.chain([none]).map(|total| (total - best).exp()).sum::<f32>() < 0.25
}
