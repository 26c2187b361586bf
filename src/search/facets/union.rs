//! The values that the matching records of each change have between them.
//!
//! Records are taken in the order in which they lie, since going from change to change would wait
//! for memory at each. A change has a bit for each common value, and room for one other, which is
//! mostly its month. What is left goes into one set.

use foldhash::HashSet;

use crate::index::{ChangeNumber, Row, ValueNumber};

/// How a value is kept.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    AsBit,
    Apart,
    Not,
}

/// The values of one record, or of several.
#[derive(Clone, Copy, Default)]
pub(super) struct Union {
    bits: u64,
    first_apart: Option<ValueNumber>,
}

#[derive(Clone, Copy)]
enum Slot {
    Unseen,
    Bit(u8),
    Apart,
    Ignored,
}

/// What a row came to. It is known by where it lies.
#[derive(Clone, Copy, Default)]
struct Known {
    place: usize,
    values: Union,
    has_more: bool,
}

pub(super) struct Unions<F> {
    keep: F,
    /// By serial.
    slots: Vec<Slot>,
    of_bits: Vec<ValueNumber>,
    /// Most records share their row with a recent one.
    recent: Vec<Known>,
    pub rest: HashSet<(ChangeNumber, ValueNumber)>,
}

impl<F: Fn(ValueNumber) -> Keep> Unions<F> {
    const RECENT: usize = 2048;
    /// The tests' archive has few values, but must run out of bits too.
    const BITS: usize = if cfg!(test) { 8 } else { u64::BITS as usize };

    pub fn new(values: u32, keep: F) -> Self {
        Self {
            keep,
            slots: vec![Slot::Unseen; values as usize],
            of_bits: Vec::new(),
            recent: vec![Known::default(); Self::RECENT],
            rest: HashSet::default(),
        }
    }

    /// Adds the `row` of a record to the `union` of its change, which `is_new` if it has no other.
    #[inline]
    pub fn add(&mut self, row: Row<'_>, change: ChangeNumber, union: &mut Union, is_new: bool) {
        let nth = row.place() / size_of::<u32>() % Self::RECENT;
        if self.recent[nth].place != row.place() {
            self.recent[nth] = self.read(row);
        }
        let Known { values, has_more, .. } = self.recent[nth];
        union.bits |= values.bits;
        union.first_apart = if is_new { values.first_apart } else { union.first_apart };
        if has_more || values.first_apart != union.first_apart {
            let apart = row.values().filter(|it| matches!(self.slots[it.serial()], Slot::Apart));
            let others = apart.filter(|&value| Some(value) != union.first_apart);
            others.for_each(|value| _ = self.rest.insert((change, value)));
        }
    }

    fn read(&mut self, row: Row<'_>) -> Known {
        let mut known = Known { place: row.place(), ..Known::default() };
        // From the end, so that a month comes before a failed test.
        for value in row.values().rev() {
            match self.slot(value) {
                Slot::Bit(bit) => known.values.bits |= 1 << bit,
                Slot::Apart if known.values.first_apart.is_some() => known.has_more = true,
                Slot::Apart => known.values.first_apart = Some(value),
                Slot::Unseen | Slot::Ignored => {}
            }
        }
        known
    }

    fn slot(&mut self, value: ValueNumber) -> Slot {
        let slot = &mut self.slots[value.serial()];
        if let Slot::Unseen = slot {
            *slot = match (self.keep)(value) {
                Keep::AsBit if self.of_bits.len() < Self::BITS => {
                    self.of_bits.push(value);
                    Slot::Bit(self.of_bits.len() as u8 - 1)
                }
                Keep::AsBit | Keep::Apart => Slot::Apart,
                Keep::Not => Slot::Ignored,
            };
        }
        *slot
    }

    /// All but those in `rest`.
    #[inline]
    pub fn values(
        &self,
        Union { mut bits, first_apart }: Union,
    ) -> impl Iterator<Item = ValueNumber> {
        let of_bits = (0..bits.count_ones()).map(move |_| {
            let bit = bits.trailing_zeros();
            bits &= bits - 1;
            self.of_bits[bit as usize]
        });
        first_apart.into_iter().chain(of_bits)
    }
}
