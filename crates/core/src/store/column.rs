//! How values go into and come out of columns, which are all BIGINT or TEXT.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyTypeInfo, AnyValueRef};
use sqlx::error::BoxDynError;
use sqlx::{Any, Decode, Type};

use crate::time::{Timestamp, millis};

pub enum Param {
    Int(Option<i64>),
    Text(Option<String>),
}

/// PostgreSQL rejects a whole statement for one NUL in its text.
pub(super) fn without_nul(text: String) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text }
}

macro_rules! params {
    ($($from:ty => $variant:ident($convert:expr);)*) => {$(
        impl From<$from> for Param {
            fn from(value: $from) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$from>> for Param {
            fn from(value: Option<$from>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )*};
}

params! {
    i64 => Int(i64::from);
    i32 => Int(i64::from);
    bool => Int(i64::from);
    Timestamp => Int(|time| time.0);
    Duration => Int(millis);
    String => Text(without_nul);
    &String => Text(|text| without_nul(text.clone()));
    &str => Text(|text| without_nul(text.to_owned()));
}

impl Type<Any> for Timestamp {
    fn type_info() -> AnyTypeInfo {
        <i64 as Type<Any>>::type_info()
    }

    fn compatible(column: &AnyTypeInfo) -> bool {
        <i64 as Type<Any>>::compatible(column)
    }
}

impl Decode<'_, Any> for Timestamp {
    fn decode(value: AnyValueRef<'_>) -> Result<Self, BoxDynError> {
        <i64 as Decode<Any>>::decode(value).map(Self)
    }
}

/// Reads a 0-or-1 column, or a condition on either engine: `#[sqlx(try_from = "Flag")] paused: bool`.
pub struct Flag(pub bool);

impl From<Flag> for bool {
    fn from(flag: Flag) -> Self {
        flag.0
    }
}

impl Type<Any> for Flag {
    fn type_info() -> AnyTypeInfo {
        <i64 as Type<Any>>::type_info()
    }

    fn compatible(column: &AnyTypeInfo) -> bool {
        <i64 as Type<Any>>::compatible(column) || <bool as Type<Any>>::compatible(column)
    }
}

impl Decode<'_, Any> for Flag {
    fn decode(value: AnyValueRef<'_>) -> Result<Self, BoxDynError> {
        match <i64 as Decode<Any>>::decode(value.clone()) {
            Ok(number) => Ok(Self(number != 0)),
            Err(_) => <bool as Decode<Any>>::decode(value).map(Self),
        }
    }
}

/// A value kept as JSON in a TEXT column.
#[derive(Debug, Clone)]
pub struct Json<T>(pub T);

impl<T: Serialize> From<Json<T>> for Param {
    fn from(value: Json<T>) -> Self {
        Self::Text(Some(serde_json::to_string(&value.0).expect("stored types have string keys")))
    }
}

impl<T> Type<Any> for Json<T> {
    fn type_info() -> AnyTypeInfo {
        <str as Type<Any>>::type_info()
    }
}

impl<T: DeserializeOwned> Decode<'_, Any> for Json<T> {
    fn decode(value: AnyValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self(serde_json::from_str(<&str as Decode<Any>>::decode(value)?)?))
    }
}

/// Declares an enum that has the same word in a column, in JSON, in TypeScript and on the command line.
macro_rules! text_enum {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, ts_rs::TS)]
        $(#[$meta])*
        $vis enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                let found = Self::ALL.iter().find(|known| known.as_str().eq_ignore_ascii_case(text.trim()));
                found.copied().ok_or_else(|| {
                    $crate::Error::invalid(format!("`{text}` is not one of: {}", [$($word),*].join(", ")))
                })
            }
        }

        impl From<$name> for $crate::store::Param {
            fn from(value: $name) -> Self {
                value.as_str().into()
            }
        }

        impl sqlx::Type<sqlx::Any> for $name {
            fn type_info() -> sqlx::any::AnyTypeInfo {
                <str as sqlx::Type<sqlx::Any>>::type_info()
            }
        }

        impl sqlx::Decode<'_, sqlx::Any> for $name {
            fn decode(value: sqlx::any::AnyValueRef<'_>) -> std::result::Result<Self, sqlx::error::BoxDynError> {
                Ok(<&str as sqlx::Decode<sqlx::Any>>::decode(value)?.parse()?)
            }
        }
    };
}
pub(crate) use text_enum;
