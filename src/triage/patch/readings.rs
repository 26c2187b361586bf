//! What some mailed lines may have been, in the order in which to try it.

use foldhash::HashMap;

use super::suspect;

/// The ways to read some lines. Each ` at ` between the same two words is read alike.
pub(super) struct Readings<'a> {
    lines: &'a [String],
    /// For each line, the offset and the group of each ` at `.
    ats: Vec<Vec<(usize, usize)>>,
    /// For each group, whether it is likely `@`.
    guess: Vec<bool>,
}

impl<'a> Readings<'a> {
    pub fn new(lines: &'a [String], is_archived: bool) -> Self {
        let (mut groups, mut guess) = (HashMap::default(), Vec::new());
        let mut group = |at: suspect::At<'a>| {
            let group = groups.entry((at.between, at.is_likely_a_sign)).or_insert_with(|| {
                guess.push(at.is_likely_a_sign);
                guess.len() - 1
            });
            (at.offset, *group)
        };
        let of_line = |line| suspect::ats(line).filter(|_| is_archived).map(&mut group).collect();
        let ats = lines.iter().map(String::as_str).map(of_line).collect();
        Self { lines, ats, guess }
    }

    /// As mailed, as guessed, all as `@`, each of those with CRLF, then ever further from the guess.
    ///
    /// A reading is the lines, and the end that they take.
    pub fn likeliest_first(&self) -> impl Iterator<Item = (Vec<String>, &'static str)> {
        let count = self.guess.len();
        let mut plain = vec![vec![false; count], self.guess.clone(), vec![true; count]];
        plain.dedup();
        let ended = ["\n", "\r\n"]
            .into_iter()
            .flat_map(move |end| plain.clone().into_iter().map(move |signs| (signs, end)));
        let flipped = subsets(count).map(|groups| {
            let mut signs = self.guess.clone();
            groups.into_iter().for_each(|group| signs[group] ^= true);
            (signs, "\n")
        });
        ended.chain(flipped).map(|(signs, end)| {
            let read = |(line, ats): (&String, &Vec<(usize, usize)>)| {
                let chosen = ats.iter().filter(|(_, group)| signs[*group]);
                suspect::with_signs(line, chosen.map(|&(offset, _)| offset))
            };
            (self.lines.iter().zip(&self.ats).map(read).collect(), end)
        })
    }
}

/// The subsets of `0..count` that are not empty, the smallest first.
fn subsets(count: usize) -> impl Iterator<Item = Vec<usize>> {
    std::iter::successors((count > 0).then(|| vec![0]), move |last: &Vec<usize>| {
        let size = last.len();
        match (0..size).rfind(|&nth| last[nth] < count - size + nth) {
            Some(nth) => {
                Some(last[..nth].iter().copied().chain(last[nth] + 1..).take(size).collect())
            }
            None => (size < count).then(|| (0..=size).collect()),
        }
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
