//! Numbers as people write them: with a point or a comma, and exactly where it matters.

use std::borrow::Cow;

use worldcell::limits::MAX_COORDINATE;

use super::error::{TraceError, quoted};
use super::fields::Separator;

/// A number's text, taken apart.
#[derive(Clone, Copy, Debug)]
pub(super) struct Number<'a> {
    text: &'a str,
    negative: bool,
    whole: &'a str,
    mark: Option<Mark>,
    fraction: &'a str,
    exponent: Option<i16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mark {
    Point,
    Comma,
}

const TYPOGRAPHIC_MINUS: char = '\u{2212}';

impl<'a> Number<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let digits = |text: &'a str| {
            text.split_at(text.bytes().position(|b| !b.is_ascii_digit()).unwrap_or(text.len()))
        };
        let magnitude = text.strip_prefix(['-', TYPOGRAPHIC_MINUS]);
        let (whole, rest) = digits(magnitude.or(text.strip_prefix('+')).unwrap_or(text));
        let (mark, (fraction, rest)) = match rest.as_bytes() {
            [b'.', ..] => (Some(Mark::Point), digits(&rest[1..])),
            [b',', b'0'..=b'9', ..] => (Some(Mark::Comma), digits(&rest[1..])),
            _ => (None, ("", rest)),
        };
        let exponent = match rest {
            "" => None,
            _ => Some(rest.strip_prefix(['e', 'E'])?.parse().ok()?),
        };
        let negative = magnitude.is_some();
        (whole.len() + fraction.len() > 0).then_some(Self {
            text,
            negative,
            whole,
            mark,
            fraction,
            exponent,
        })
    }

    /// The nearest `f64`.
    fn approximate(self) -> Option<f64> {
        let text = match self.mark == Some(Mark::Comma) || !self.text.is_ascii() {
            true => Cow::Owned(self.text.replace(',', ".").replace(TYPOGRAPHIC_MINUS, "-")),
            false => Cow::Borrowed(self.text),
        };
        text.parse().ok()
    }

    pub(super) fn coordinate(self) -> Option<f32> {
        // Adding zero turns −0 into 0, so that both spellings give the same run.
        let value = self.approximate()? as f32 + 0.0;
        (value.abs() <= MAX_COORDINATE).then_some(value)
    }

    /// The value times 10^`decimals`, cut to an integer, if that fits.
    pub(super) fn scaled(self, decimals: i32) -> Option<i128> {
        // NumPy saves 0.3 as 2.999999999999999889e-01. The digits that a double cannot hold are noise.
        if self.exponent.is_some() && self.whole.len() + self.fraction.len() > 17 {
            let shortest = format!("{:e}", self.approximate()?);
            return Number::parse(&shortest)?.scaled(decimals);
        }
        let kept = self.whole_digits() + i64::from(decimals);
        let (mut value, mut taken) = (0_i128, 0);
        for digit in self.digits().take(kept.max(0) as usize) {
            value = value.checked_mul(10)?.checked_add(i128::from(digit - b'0'))?;
            taken += 1;
        }
        if value != 0 {
            value = value.checked_mul(10_i128.checked_pow(u32::try_from(kept - taken).ok()?)?)?;
        }
        Some(if self.negative { -value } else { value })
    }

    /// The plain spelling, with every digit, if this is an integer without padding zeros.
    pub(super) fn integer_text(self) -> Option<Cow<'a, str>> {
        const MAX_EXPONENT: i16 = 40;
        let padded = self.whole.len() > 1 && self.whole.starts_with('0');
        // `4007e2` is more likely hexadecimal, which has neither a mark nor a sign.
        let is_hex = self.exponent.is_some() && self.mark.is_none() && !self.text.contains('+');
        if padded || is_hex || self.exponent.is_some_and(|exponent| exponent > MAX_EXPONENT) {
            return None;
        }
        if self.whole.len() == self.text.len() {
            return Some(Cow::Borrowed(self.text));
        }
        let length = self.whole_digits().max(0) as usize;
        if self.digits().skip(length).any(|digit| digit != b'0') {
            return None;
        }
        let digits = self.digits().chain(std::iter::repeat(b'0')).take(length);
        let mut text: String = digits.skip_while(|&digit| digit == b'0').map(char::from).collect();
        if text.is_empty() {
            text.push('0');
        } else if self.negative {
            text.insert(0, '-');
        }
        Some(Cow::Owned(text))
    }

    fn digits(self) -> impl Iterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes())
    }

    /// How many digits stand before the mark once the exponent has moved it.
    fn whole_digits(self) -> i64 {
        self.whole.len() as i64 + i64::from(self.exponent.unwrap_or(0))
    }

    /// `1,234` is a thousand in one country and a little over one in the next.
    pub(super) fn could_group_thousands(self) -> bool {
        self.fraction.len() == 3
            && self.exponent.is_none()
            && (1..=3).contains(&self.whole.len())
            && !self.whole.starts_with('0')
    }

    pub(super) fn has_comma(self) -> bool {
        self.mark == Some(Mark::Comma)
    }
}

/// Whether this is no number only because it is written like `1,234.5` or `1 234,5`.
pub(super) fn has_grouped_digits(text: &str) -> bool {
    let mut groups =
        text.trim_start_matches('-').split([',', '.', '\'', ' ', '\u{a0}', '\u{202f}']);
    Number::parse(text).is_none()
        && groups.clone().all(|group| group.parse::<u64>().is_ok())
        && groups.nth(1).is_some_and(|group| group.len() == 3)
}

/// What the whole file says about its decimal mark.
#[derive(Default)]
pub(super) struct DecimalMarks {
    points: MarkUse,
    commas: MarkUse,
}

#[derive(Default)]
struct MarkUse {
    /// The mark has been seen where it can only be a decimal mark.
    certain: bool,
    /// Where it first could have grouped thousands instead.
    doubtful: Option<String>,
}

impl DecimalMarks {
    pub(super) fn note(&mut self, number: Number<'_>, line: u32, column: usize) {
        let uses = match number.mark {
            None => return,
            Some(Mark::Point) => &mut self.points,
            Some(Mark::Comma) => &mut self.commas,
        };
        if !number.could_group_thousands() {
            uses.certain = true;
        } else if uses.doubtful.is_none() {
            let place = format!("line {line}, column {}: {}", column + 1, quoted(number.text));
            uses.doubtful = Some(place);
        }
    }

    /// Refuses a file in which a mark that was read as decimal may have grouped thousands.
    pub(super) fn check(&self, separator: Separator) -> Result<(), TraceError> {
        let seen = |uses: &MarkUse| uses.certain || uses.doubtful.is_some();
        let commas_are_decimal = self.commas.certain || separator == Separator::Char(b';');
        let comma = self.commas.doubtful.as_ref();
        let comma =
            comma.filter(|_| !self.commas.certain && seen(&self.points) || !commas_are_decimal);
        let point = self.points.doubtful.as_ref();
        let point = point.filter(|_| !self.points.certain && seen(&self.commas));
        match comma.or(point) {
            None => Ok(()),
            Some(place) => Err(TraceError::Ambiguous(format!(
                "{place} is ambiguous, as its mark could be decimal or group thousands; \
                 save the file with decimal points and no thousands separators"
            ))),
        }
    }
}
