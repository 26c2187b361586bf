//! Operations on sorted lists.

/// Skips the leading items for which `is_before` holds. The answer is usually near the start, so it
/// tries a few items in turn, and then searches in steps that double.
#[inline(always)]
pub fn skip_while<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> &[T] {
    const NEAR: usize = 16;
    if !items.first().is_some_and(&is_before) {
        return items;
    }
    if !items.get(NEAR).is_some_and(&is_before) {
        return &items[items.iter().take_while(|it| is_before(it)).count()..];
    }
    let mut step = 2 * NEAR;
    while items.get(step).is_some_and(&is_before) {
        step *= 2;
    }
    let (start, end) = (step / 2, items.len().min(step));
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
        for length in 0..150 {
            let items = Vec::from_iter(0..length);
            for least in 0..=length {
                assert_eq!(super::skip_while(&items, |&item| item < least), &items[least..]);
            }
        }
    }
}
