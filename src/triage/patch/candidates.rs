//! Lists what some mailed lines may originally have been, most likely first. Each ` at ` may have
//! been `@`, and each LF may have been CRLF. `verify.rs` tries the candidates against git's hash.

use foldhash::HashMap;

use super::damage;

/// All the ` at `s between the same two words form a group, and are restored together.
pub(super) struct Candidates<'a> {
    lines: &'a [String],
    /// For each line, the offset and the group of each ` at `.
    spelled_ats: Vec<Vec<(usize, usize)>>,
    /// For each group, whether it was likely `@`.
    guess: Vec<bool>,
}

impl<'a> Candidates<'a> {
    pub fn new(lines: &'a [String], is_archived: bool) -> Self {
        let (mut groups, mut guess) = (HashMap::default(), Vec::new());
        let mut group = |at: damage::SpelledAt<'a>| {
            let group = groups.entry((at.between, at.is_likely_at_sign)).or_insert_with(|| {
                guess.push(at.is_likely_at_sign);
                guess.len() - 1
            });
            (at.offset, *group)
        };
        let of_line =
            |line| damage::spelled_ats(line).filter(|_| is_archived).map(&mut group).collect();
        let spelled_ats = lines.iter().map(String::as_str).map(of_line).collect();
        Self { lines, spelled_ats, guess }
    }

    /// Yields lines and their line end: as mailed, as guessed, and with every `@` restored; then
    /// those three with CRLF; then the guess with ever more groups flipped.
    pub fn likeliest_first(&self) -> impl Iterator<Item = (Vec<String>, &'static str)> {
        let count = self.guess.len();
        let mut plain = vec![vec![false; count], self.guess.clone(), vec![true; count]];
        plain.dedup();
        let with_end = move |end| plain.clone().into_iter().map(move |signs| (signs, end));
        let ended = ["\n", "\r\n"].into_iter().flat_map(with_end);
        let flipped = subsets(count).map(|groups| {
            let mut signs = self.guess.clone();
            groups.into_iter().for_each(|group| signs[group] ^= true);
            (signs, "\n")
        });
        ended.chain(flipped).map(|(signs, end)| {
            let read = |(line, spelled_ats): (&String, &Vec<(usize, usize)>)| {
                let chosen = spelled_ats.iter().filter(|(_, group)| signs[*group]);
                damage::restore_at_signs(line, chosen.map(|&(offset, _)| offset))
            };
            (self.lines.iter().zip(&self.spelled_ats).map(read).collect(), end)
        })
    }
}

/// The non-empty subsets of `0..count`, smallest first.
fn subsets(count: usize) -> impl Iterator<Item = Vec<usize>> {
    std::iter::successors((count > 0).then(|| vec![0]), move |last: &Vec<usize>| {
        let size = last.len();
        let Some(nth) = (0..size).rfind(|&nth| last[nth] < count - size + nth) else {
            return (size < count).then(|| (0..=size).collect());
        };
        Some(last[..nth].iter().copied().chain(last[nth] + 1..).take(size).collect())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn subsets_come_by_size() {
        let all = Vec::from_iter(super::subsets(3).map(|set| format!("{set:?}"))).concat();
        assert_eq!(all, "[0][1][2][0, 1][0, 2][1, 2][0, 1, 2]");
    }
}
