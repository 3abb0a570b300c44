package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// A variable is a value that a file takes from the environment, with ${NAME}.
type variable struct{ name, value string }

var (
	reference    = regexp.MustCompile(`\$\$\{|\$\{[^}]*\}?`)
	wellFormed   = regexp.MustCompile(`^\$\{([A-Za-z_][A-Za-z0-9_]*)\}$`)
	quotedInText = regexp.MustCompile(`"(\\.|[^"\\])*"`)
)

// dollar is how a file writes a dollar sign that must not be taken for a variable. It is not
// $$, which is common in passwords and stays as it is.
const dollar = "${$}"

// unbraced matches what was probably meant as a variable: $NAME or $(NAME) in capitals, or
// $name as the last word. It leaves alone the likes of "pa$$word" and "?$filter=".
var unbraced = regexp.MustCompile(`\$\(?[A-Z_][A-Z0-9_]+\b|(^|\s)\$[A-Za-z_]\w*$`)

// checkBraces refuses a variable without braces in a field that may hold a credential. The
// name would be stored in the secret's place, and no difference would show it.
func checkBraces(path, text string) error {
	field := FieldOf(path)
	isCredential := field == "secret" || field == "headers" || field == "url" || webhook.IsMasked(path)
	if isCredential && unbraced.MatchString(text) {
		return errors.New("has a $ before a name, with no braces; write ${NAME} for a variable, or " + dollar + " for a dollar sign")
	}
	return nil
}

// expand replaces each ${NAME} in a text, each $${ by ${, and each ${$} by $.
func expand(text string, getenv func(string) string) (expanded string, used []variable, err error) {
	if !strings.Contains(text, "${") {
		return text, nil, nil
	}
	expanded = reference.ReplaceAllStringFunc(text, func(match string) string {
		switch match {
		case "$${":
			return "${"
		case dollar:
			return "$"
		}
		parts := wellFormed.FindStringSubmatch(match)
		if parts == nil {
			err = cmp.Or(err, errors.New("has a ${ that begins no variable; write ${NAME}, or $${ for the text ${"))
			return ""
		}
		v := variable{parts[1], getenv(parts[1])}
		if v.value == "" { // CI systems give an empty value for a secret that was never stored.
			err = cmp.Or(err, fmt.Errorf("the variable %s is empty or not set", v.name))
			return ""
		}
		used = append(used, v)
		return v.value
	})
	return expanded, used, err
}

// escape returns the text that [expand] turns back into the given one. Without it, a
// customer could name one of the operator's variables in a URL, and be sent its value
// after an export and an apply.
func escape(text string) string {
	if unbraced.MatchString(text) {
		return strings.ReplaceAll(text, "$", dollar)
	}
	return strings.ReplaceAll(text, "${", "$${")
}

// hide takes the variable's value out of a message, which may quote it whole or cut short.
func (v variable) hide(message string) string {
	value, name := strings.TrimSpace(v.value), "${"+v.name+"}"
	message = quotedInText.ReplaceAllStringFunc(message, func(quoted string) string {
		const cutAt = 64
		if text, _ := strconv.Unquote(quoted); strings.Contains(text, value) || len(text) >= cutAt {
			return name
		}
		return quoted
	})
	const shortestSecret = 8 // A shorter value, such as 1, would match the message's own words.
	if len(value) < shortestSecret {
		return message
	}
	return strings.ReplaceAll(message, value, name)
}
