//! What the server and its clients agree on: the kinds of entity and their fields.

mod field;
mod kind;
mod typed;
mod value;

use std::any::{TypeId, type_name};
use std::sync::Arc;

pub(crate) use field::Form;
#[cfg(feature = "server")]
pub(crate) use field::steps;
pub use field::{Audience, Field};
pub use kind::Kind;
pub(crate) use kind::{Column, Grid, Layout, each_field};
pub use typed::Replicated;
pub use value::{FieldValue, Value};

use crate::error::{Error, Result};

const MAX_KINDS: usize = 4096;

/// Up to 4,096 kinds of entity, numbered from 0 in the order they were added.
///
/// ```
/// use worldcell_replica::{Field, Kind, Schema};
///
/// let door = Kind::new("door").field("at", Field::position(0.01)).field("open", Field::bool());
/// let schema = Schema::new().with_kind(door)?;
/// assert_eq!((schema.kind("door"), schema.field(0, "open")), (Some(0), Some(1)));
/// # Ok::<(), worldcell_replica::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub(crate) layouts: Arc<Vec<Layout>>,
    checksum: u32,
}

impl Schema {
    /// A schema without kinds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a struct as a kind.
    ///
    /// # Errors
    ///
    /// As [`with_kind`](Self::with_kind), and if a member's type cannot hold its field's values.
    pub fn with<T: Replicated>(self) -> Result<Self> {
        let layout = Layout { rust_type: Some(TypeId::of::<T>()), ..Layout::new(T::kind())? };
        for end in [0, u64::MAX] {
            let mut name = "";
            let values = layout.columns.iter().map(|column| {
                name = &column.name;
                column.field.form.value(end.min(column.highest_code))
            });
            if T::from_values(values).is_none() {
                let reason = format!("{}.{name}: its type cannot hold its field", layout.name);
                return Err(Error::Schema { reason });
            }
        }
        self.with_layout(layout)
    }

    /// Adds a kind that was built at run time.
    ///
    /// # Errors
    ///
    /// If a name is taken, a limit is passed or a field's settings are impossible.
    pub fn with_kind(self, kind: Kind) -> Result<Self> {
        self.with_layout(Layout::new(kind)?)
    }

    fn with_layout(mut self, layout: Layout) -> Result<Self> {
        let refuse = |fault| Err(Error::Schema { reason: format!("{}: {fault}", layout.name) });
        if self.kind(&layout.name).is_some() {
            return refuse("another kind has that name");
        }
        if self.layouts.len() == MAX_KINDS {
            return refuse("a schema has at most 4,096 kinds");
        }
        let mut checksum = crc32fast::Hasher::new_with_initial(self.checksum);
        let mut add = |name: &str, numbers: &[u64]| {
            checksum.update(name.as_bytes());
            checksum.update(&[0]);
            numbers.iter().for_each(|number| checksum.update(&number.to_le_bytes()));
        };
        add(&layout.name, &[layout.columns.len() as u64]);
        for Column { name, field, .. } in &layout.columns {
            let [form, a, b, c] = field.form.description();
            add(name, &[form, a, b, c, field.extrapolation_ticks.into()]);
        }
        self.checksum = checksum.finalize();
        Arc::make_mut(&mut self.layouts).push(layout);
        Ok(self)
    }

    /// A checksum of all that a client must agree on: names, order, forms and ranges, but not
    /// audiences or detail levels.
    pub fn fingerprint(&self) -> u32 {
        self.checksum
    }

    /// The number of the kind with this name.
    pub fn kind(&self, name: &str) -> Option<usize> {
        self.layouts.iter().position(|layout| layout.name == name)
    }

    /// The number of a kind's field with this name.
    pub fn field(&self, kind: usize, name: &str) -> Option<usize> {
        self.layouts.get(kind)?.columns.iter().position(|column| column.name == name)
    }

    pub(crate) fn kind_of<T: Replicated>(&self) -> Result<usize> {
        let kind =
            self.layouts.iter().position(|layout| layout.rust_type == Some(TypeId::of::<T>()));
        let reason = || format!("{} was not added with Schema::with", type_name::<T>());
        kind.ok_or_else(|| Error::Schema { reason: reason() })
    }

    /// The width of a kind's number.
    pub(crate) fn kind_bits(&self) -> u32 {
        usize::BITS - self.layouts.len().saturating_sub(1).leading_zeros()
    }
}
