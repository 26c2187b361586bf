//! Operations on sorted lists.

/// Skips the leading items for which `is_before` holds. It searches in steps that double, since the
/// answer is usually near the start.
#[inline]
pub fn skip_while<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> &[T] {
    let mut step = 1;
    while items.get(step - 1).is_some_and(&is_before) {
        step *= 2;
    }
    let (start, end) = (step / 2, items.len().min(step - 1));
    &items[start + items[start..end].partition_point(is_before)..]
}

/// Sorts `items` and removes duplicates. The stable sort is quick on input that is a few sorted
/// runs.
pub fn in_order<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items.dedup();
    items
}

#[cfg(test)]
mod tests {
    #[test]
    fn skipping_stops_at_the_first_that_is_not_before() {
        for length in 0..20 {
            let items = Vec::from_iter(0..length);
            for least in 0..=length {
                assert_eq!(super::skip_while(&items, |&item| item < least), &items[least..]);
            }
        }
    }
}
