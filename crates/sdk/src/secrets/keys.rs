//! The keys of a chart's values that hold secrets.

/// A key is secret if one of its words ends in one of these, perhaps in the plural.
const ENDINGS: [&str; 8] =
    ["password", "passwd", "passphrase", "token", "secret", "credential", "apikey", "dsn"];
const WHOLE_WORDS: [&str; 4] = ["pass", "pwd", "pw", "htpasswd"];
/// The words that make the word `key` after them secret.
const KINDS_OF_KEY: [&str; 11] = [
    "access",
    "account",
    "api",
    "auth",
    "client",
    "encryption",
    "license",
    "master",
    "private",
    "signing",
    "tls",
];
/// With such a first or last word, a key says where a secret is or how it is used: `existingSecret`, `tokenPath`.
const HARMLESS_FIRST: [&str; 5] = ["automount", "create", "enable", "existing", "use"];
const HARMLESS_LAST: [&str; 13] = [
    "annotation",
    "enabled",
    "file",
    "label",
    "length",
    "mount",
    "name",
    "namespace",
    "path",
    "provider",
    "ref",
    "store",
    "ttl",
];

/// Whether the value of this key, or of this parameter such as `auth.rootPassword`, is secret.
pub fn is_secret_key(key: &str) -> bool {
    let words = words_of(key);
    let is_among =
        |word: &String, list: &[&str]| list.iter().any(|known| word == known || singular(word) == *known);
    if words.first().is_some_and(|word| is_among(word, &HARMLESS_FIRST))
        || words.last().is_some_and(|word| is_among(word, &HARMLESS_LAST))
    {
        return false;
    }
    words.iter().enumerate().any(|(place, word)| {
        let follows = |list: &[&str]| place > 0 && is_among(&words[place - 1], list);
        let has_ending = ENDINGS.iter().any(|ending| singular(word).ends_with(ending));
        (has_ending && !follows(&["pull", "existing"]))
            || is_among(word, &WHOLE_WORDS)
            || (singular(word) == "key" && follows(&KINDS_OF_KEY))
    })
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s').unwrap_or(word)
}

/// In lower case. `dbPassword`, `DB_PASSWORD` and `db.password2` all give `db` and `password`.
fn words_of(key: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for character in key.chars() {
        if character.is_alphabetic() {
            let goes_on = previous.is_alphabetic() && !(previous.is_lowercase() && character.is_uppercase());
            match words.last_mut() {
                Some(word) if goes_on => word.extend(character.to_lowercase()),
                _ => words.push(character.to_lowercase().collect()),
            }
        }
        previous = character;
    }
    words
}
