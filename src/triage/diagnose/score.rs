//! A sum of weighted signals that remembers, in words, what it is made of.

/// A signal that adds less than this is no evidence to speak of.
const WORTH_TELLING: f32 = 0.8;
const MOST_TOLD: usize = 4;

#[derive(Default)]
pub(super) struct Score {
    pub total: f32,
    told: Vec<(f32, String)>,
}

impl Score {
    /// For a signal that says what is usual, and nothing of this report.
    pub fn add_prior(&mut self, points: f32) {
        self.total += points;
    }

    pub fn add(&mut self, points: f32, evidence: impl FnOnce() -> String) {
        self.total += points;
        self.told.extend((points >= WORTH_TELLING).then(|| (points, evidence())));
    }

    pub fn has_evidence(&self) -> bool {
        !self.told.is_empty()
    }

    /// The strongest first.
    pub fn evidence(mut self) -> Vec<String> {
        self.told.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.told.into_iter().take(MOST_TOLD).map(|(_, evidence)| evidence).collect()
    }
}

/// Whether the first of `totals`, which are in falling order, is likely to be the answer.
///
/// A total is read as the logarithm of odds. The first must have four fifths of all the odds, where
/// "none of these" takes part with the total `none`. So it must be both high and well ahead.
pub(super) fn is_likely(totals: &[f32], none: f32) -> bool {
    let Some((&best, others)) = totals.split_first() else { return false };
    others.iter().chain([&none]).map(|total| (total - best).exp()).sum::<f32>() < 0.25
}
