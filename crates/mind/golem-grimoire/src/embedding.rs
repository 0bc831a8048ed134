//! The meaning of a text, as a byte for each dimension.

use serde::{Deserialize, Serialize};

/// A direction. It is stored as hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Embedding {
    parts: Box<[i8]>,
    /// One over the length of `parts`.
    scale: f32,
}

impl Embedding {
    const MAX_DIMENSIONS: usize = 4_096;

    /// `None` unless it has 1 to 4,096 parts, which are finite and not all zero.
    pub fn new(vector: &[f32]) -> Option<Self> {
        let largest = vector.iter().fold(0.0f32, |largest, part| largest.max(part.abs()));
        let parts = vector.iter().map(|part| (part / largest * 127.0).round() as i8).collect();
        Self::of(parts).filter(|_| vector.iter().all(|part| part.is_finite()))
    }

    fn of(parts: Box<[i8]>) -> Option<Self> {
        let squares = dot(&parts, &parts);
        (parts.len() <= Self::MAX_DIMENSIONS && squares > 0)
            .then(|| Self { scale: 1.0 / (squares as f32).sqrt(), parts })
    }

    /// The cosine between two, or 0 if their sizes differ.
    #[inline]
    pub(crate) fn likeness(&self, other: &Self) -> f32 {
        if self.parts.len() != other.parts.len() {
            return 0.0;
        }
        dot(&self.parts, &other.parts) as f32 * self.scale * other.scale
    }
}

/// Within the most dimensions it cannot wrap. Unchecked sums in blocks of one size become vector instructions.
fn dot(left: &[i8], right: &[i8]) -> i32 {
    let product = |(&left, &right): (&i8, &i8)| i32::from(left).wrapping_mul(right.into());
    let sum = |left: &[i8], right: &[i8]| left.iter().zip(right).map(product).fold(0, i32::wrapping_add);
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<32>(), right.as_chunks::<32>());
    let blocks = left.iter().zip(right).map(|(left, right)| sum(left, right));
    blocks.fold(sum(left_rest, right_rest), i32::wrapping_add)
}

impl From<Embedding> for String {
    fn from(embedding: Embedding) -> Self {
        const_hex::encode(Vec::from_iter(embedding.parts.iter().map(|part| part.cast_unsigned())))
    }
}

impl TryFrom<String> for Embedding {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let bytes = const_hex::decode(text).ok();
        bytes
            .and_then(|bytes| Self::of(bytes.into_iter().map(u8::cast_signed).collect()))
            .ok_or("an embedding is 1 to 4,096 bytes in hexadecimal")
    }
}
