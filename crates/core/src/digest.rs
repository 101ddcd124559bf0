use sha2::{Digest, Sha256};

/// SHA-256 in hex, for what must be recognised and not kept.
pub fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
