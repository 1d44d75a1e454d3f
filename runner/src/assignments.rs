//! Finds the variable assignments in a shell command, and rewrites the command without their values.

use std::net::{IpAddr, SocketAddr};
use std::ops::Range;

/// A shorter value is a switch or a count.
const MIN_PRIVATE_BYTES: usize = 4;
/// A shorter literal beside an expansion, such as `/src` in `$PWD/src`, is not redacted by itself.
const MIN_FRAGMENT_BYTES: usize = 8;
/// Prefix of the variable that supplies a removed value. The assigned variable itself may hold another value in the
/// user's shell, such as the address of a production database.
const REPLACEMENT_PREFIX: &str = "HUBSPEC_VAR_";
/// Options of `docker run` and `java` that are joined to an assignment.
const ASSIGNMENT_OPTIONS: [&str; 3] = ["--env=", "-e", "-D"];

/// A variable's name and one text that reveals its value.
pub(crate) type Variable = (String, String);

/// A shell command without the private values that it assigns.
pub(crate) struct RedactedCommand {
    /// The command, in which each private value is a reference to a required variable.
    pub text: String,
    pub variables: Vec<Variable>,
}

/// A shell word.
struct Word {
    span: Range<usize>,
    /// The word without its quotes. Expansions are not evaluated.
    text: String,
}

impl RedactedCommand {
    pub(crate) fn new(command: &str) -> Self {
        let mut variables = Vec::new();
        let text = rewrite_command(command, true, &mut variables);
        Self { text, variables }
    }

    /// Like [`Self::new`], for a program and its arguments. `None` if one of them has a NUL byte.
    pub(crate) fn from_arguments(arguments: &[String]) -> Option<Self> {
        let command = shlex::try_join(arguments.iter().map(String::as_str)).ok()?;
        Some(Self::new(&command))
    }
}

/// Whether reports may show `value`: a switch, a port, or a loopback address with no path.
pub(crate) fn is_public(name: &str, value: &str) -> bool {
    let is_switch = ["true", "false", "null"].contains(&&*value.to_ascii_lowercase());
    let is_port = name.to_ascii_uppercase().ends_with("PORT") && value.parse::<u16>().is_ok();
    let authority = value.trim_start_matches("http://").trim_end_matches('/');
    let authority = authority.replace("localhost", "127.0.0.1");
    let socket_address = authority.parse::<SocketAddr>();
    let address = socket_address.map_or_else(|_| authority.parse::<IpAddr>(), |it| Ok(it.ip()));
    let is_loopback = address.is_ok_and(|it| it.is_loopback() || it.is_unspecified());
    value.len() < MIN_PRIVATE_BYTES || is_switch || is_port || is_loopback
}

/// `is_shell` is false for a quoted argument that may be a command or other text, such as SQL. Only upper-case names
/// count there.
fn rewrite_command(command: &str, is_shell: bool, variables: &mut Vec<Variable>) -> String {
    let words = split_words(command);
    let (mut rewritten, mut copied_end) = (String::new(), 0);
    for (index, word) in words.iter().enumerate() {
        let source = &command[word.span.clone()];
        let is_script = is_script_argument(&words[..index]);
        let rewritten_script = (word.text != source && word.text.contains(char::is_whitespace))
            .then(|| rewrite_command(&word.text, is_script, variables));
        let assignment = parse_assignment(&word.text)
            .filter(|(_, name, _)| is_shell || !name.contains(char::is_lowercase));
        let replacement = match (assignment, rewritten_script) {
            (Some(assignment), script) if !is_script || script.is_none() => {
                rewrite_assignment(assignment, source, variables)
            }
            (_, Some(script)) if script != word.text => {
                Some(shlex::try_quote(&script).unwrap_or_default().into_owned())
            }
            _ => None,
        };
        if let Some(replacement) = replacement {
            rewritten += &command[copied_end..word.span.start];
            rewritten += &replacement;
            copied_end = word.span.end;
        }
    }
    rewritten + &command[copied_end..]
}

/// Whether the word after `preceding_words` is a command, as after `sh -c`, or after an adapter's own `--start`.
fn is_script_argument(preceding_words: &[Word]) -> bool {
    match preceding_words {
        [.., option] if option.text == "--start" => true,
        [.., program, option] => {
            program.text.ends_with("sh")
                && option.text.starts_with('-')
                && option.text.ends_with('c')
        }
        _ => false,
    }
}

/// Splits `NAME=value` into the option that precedes it, if any, the name and the value.
fn parse_assignment(word: &str) -> Option<(&str, &str, &str)> {
    let mut options = ASSIGNMENT_OPTIONS.into_iter();
    let option = options.find(|it| word.starts_with(it)).unwrap_or_default();
    let (name, value) = word[option.len()..].split_once('=')?;
    let is_name = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && name.chars().all(|it| is_name_character(it) || it == '.');
    // `-env=test` is an option of a Go program.
    let is_other_option = option == "-e" && name.contains(char::is_lowercase);
    (is_name && !is_other_option).then_some((option, name, value))
}

/// Adds what the assignment reveals to `variables`. Returns the word that replaces `source`, unless it can stay.
fn rewrite_assignment(
    (option, name, value): (&str, &str, &str),
    source: &str,
    variables: &mut Vec<Variable>,
) -> Option<String> {
    let mut add_value = |value: &str| variables.push((name.to_owned(), value.to_owned()));
    let mut is_reference = false;
    for (index, part) in value.split('$').enumerate() {
        let mut literal = part;
        if index > 0 {
            let reference = part.trim_start_matches('{');
            literal = reference.trim_start_matches(is_name_character);
            let referenced_name = &reference[..reference.len() - literal.len()];
            if let Ok(referenced_value) = std::env::var(referenced_name) {
                add_value(&referenced_value);
            }
            is_reference = value.len() == part.len() + 1 && ["", "}"].contains(&literal);
        }
        let fragments = literal.trim_start_matches([':', '-', '=']).split('}');
        fragments
            .filter(|fragment| fragment.len() >= MIN_FRAGMENT_BYTES)
            .for_each(&mut add_value);
    }
    if is_reference && !source.contains(['\'', '\\']) || is_public(name, value) {
        return None;
    }
    add_value(value);
    // The default name of an adapter's target quotes the value as it was typed.
    add_value(source.split_once('=')?.1.trim_matches(['\'', '"']));
    let replacement = format!("{REPLACEMENT_PREFIX}{}", name.replace('.', "_"));
    Some(match cfg!(windows) {
        true => format!("\"{option}{name}=%{replacement}%\""),
        false => format!("{option}{name}=\"${{{replacement}:?}}\""),
    })
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Splits at whitespace and operators. A substitution inside a value is part of its word.
fn split_words(command: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut word: Option<Word> = None;
    // The characters that close the open quotes and substitutions, innermost last.
    let mut closers = Vec::new();
    let mut characters = command.char_indices().peekable();
    while let Some((index, character)) = characters.next() {
        let in_value = word.as_ref().is_some_and(|it| it.text.contains('='));
        let is_separator = " \t\r\n;&|()<>".contains(character) || character == '`' && !in_value;
        let opens_substitution = in_value && command[..index].ends_with('$');
        if closers.is_empty() && is_separator && !(character == '(' && opens_substitution) {
            words.extend(word.take());
            continue;
        }
        let Word { span, text } = word.get_or_insert_with(|| Word {
            span: index..index,
            text: String::new(),
        });
        match (closers.last().copied(), character) {
            (Some(closer), _) if closer == character => {
                closers.pop();
                text.extend(Some(character).filter(|it| !['\'', '"'].contains(it)));
            }
            (Some('\''), _) => text.push(character),
            (closer, '\\') => {
                let is_escaped = |it: char| closer != Some('"') || "$`\"\\\n".contains(it);
                let escaped = characters.next_if(|(_, it)| is_escaped(*it));
                text.extend(escaped.map_or(Some('\\'), |(_, it)| (it != '\n').then_some(it)));
            }
            (_, '(' | '{') if opens_substitution => {
                closers.push(if character == '(' { ')' } else { '}' });
                text.push(character);
            }
            (_, '`') => {
                closers.push(character);
                text.push(character);
            }
            (closer, '\'' | '"') if closer != Some('"') => closers.push(character),
            _ => text.push(character),
        }
        span.end = characters.peek().map_or(command.len(), |(index, _)| *index);
    }
    words.extend(word);
    words
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_syntax_of_an_assignment_loses_its_value() {
        for (command, expected, value) in [
            ("A=k3y-1 run", "A=@ run", "k3y-1"),
            ("cd x&&A=k3y-1;run", "cd x&&A=@;run", "k3y-1"),
            ("export A='k3y 1'\nrun", "export A=@\nrun", "k3y 1"),
            (r#"env "A=k3y \"1" run"#, "env A=@ run", "k3y \"1"),
            (r#"A=k"3"'y'\ 1 run"#, "A=@ run", "k3y 1"),
            ("A=k3y\\\n-1 run", "A=@ run", "k3y-1"),
            ("(A=密钥 run)", "(A=@ run)", "密钥"),
            ("A='$ecret' run", "A=@ run", "$ecret"),
            ("A=${UNSET:-long k3y-1} run", "A=@ run", "long k3y-1"),
            ("A=$(echo k3y-1) run", "A=@ run", "$(echo k3y-1)"),
            ("A=`echo k3y-1` run", "A=@ run", "`echo k3y-1`"),
            ("run --env=A=k3y-1 x", "run --env=A=@ x", "k3y-1"),
            ("java -DA=k3y-1 X", "java -DA=@ X", "k3y-1"),
            ("sh -c 'A=k3y-1 run'", "sh -c 'A=@ run'", "k3y-1"),
            ("all 'cd x; A=k3y-1 run'", "all 'cd x; A=@ run'", "k3y-1"),
            ("A='k3y-1", "A=@", "k3y-1"),
        ] {
            let redacted = RedactedCommand::new(command);
            let expected = expected.replace('@', r#""${HUBSPEC_VAR_A:?}""#);
            assert_eq!(shlex::split(&redacted.text), shlex::split(&expected));
            let variable = ("A".to_owned(), value.to_owned());
            assert!(redacted.variables.contains(&variable), "{command}");
        }
    }

    #[test]
    fn a_command_with_no_private_value_is_unchanged() {
        for command in [
            "PORT=8080 DEBUG=1 CI=true EMPTY= HOST=0.0.0.0 URL=http://localhost:8080/ npm start",
            r#"KEY=$HUBSPEC_SECRET OTHER="${TOKEN}" npm start"#,
            "serve -env=test --config=staging.toml 'http://shop.example/?page=first'",
            r#"psql -c "SELECT * FROM orders WHERE status='paid'""#,
        ] {
            assert_eq!(RedactedCommand::new(command).text, command);
        }
    }
}
