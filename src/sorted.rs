//! Lists that are in order.

/// `items` after the first ones, which `is_before`. It takes steps that double, since what is
/// sought is mostly near the start.
#[inline]
pub fn skip_while<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> &[T] {
    let mut reach = 1;
    while items.get(reach - 1).is_some_and(&is_before) {
        reach *= 2;
    }
    let (start, end) = (reach / 2, items.len().min(reach - 1));
    &items[start + items[start..end].partition_point(is_before)..]
}

/// Without repeats. The stable sort is quick on what is a few sorted runs already.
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
