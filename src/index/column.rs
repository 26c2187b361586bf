//! An array of items of one width in a checked file. Only the items that are read are verified.

use std::ops::Range;

use super::checksum::CheckedFile;

#[derive(Clone, Copy)]
pub(super) struct Column<'a, const WIDTH: usize> {
    file: &'a CheckedFile,
    /// The offset of its first item in the file.
    start: usize,
    pub len: usize,
}

impl<'a, const WIDTH: usize> Column<'a, WIDTH> {
    #[inline]
    pub fn new(file: &'a CheckedFile, bytes: &Range<usize>) -> Self {
        Self { file, start: bytes.start, len: (bytes.end - bytes.start) / WIDTH }
    }

    #[cfg(test)]
    pub fn whole(file: &'a CheckedFile) -> Self {
        Self::new(file, &(0..tantivy::HasLen::len(file)))
    }

    #[inline]
    pub fn part(self, items: Range<usize>) -> Self {
        debug_assert!(items.start <= items.end && items.end <= self.len);
        Self { start: self.start + items.start * WIDTH, len: items.end - items.start, ..self }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        self.file.read(self.start..self.start + self.len * WIDTH)
    }

    #[inline(always)]
    pub fn get(self, nth: usize) -> [u8; WIDTH] {
        self.part(nth..nth + 1).bytes().as_chunks().0[0]
    }

    /// It verifies items as it comes to them, so taking a few of many is cheap.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = [u8; WIDTH]> + use<'a, WIDTH> {
        const AT_A_TIME: usize = 512;
        (0..self.len).step_by(AT_A_TIME).flat_map(move |start| {
            self.part(start..self.len.min(start + AT_A_TIME)).bytes().as_chunks().0.iter().copied()
        })
    }

    /// Binary search, like [`slice::partition_point`].
    #[inline]
    pub fn partition_point(self, is_before: impl Fn([u8; WIDTH]) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) =
                if is_before(self.get(middle)) { (middle + 1, high) } else { (low, middle) };
        }
        low
    }
}
