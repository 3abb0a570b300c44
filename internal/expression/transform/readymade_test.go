package transform_test

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestReadyMadeTransformsFitAnyEventAndKeepItsTextAsText(t *testing.T) {
	t.Parallel()
	filled := func(opening, item, closing string) string {
		return opening + strings.Repeat(item, (webhook.MaxDataBytes-len(opening+closing))/len(item)) + closing
	}
	for name, data := range map[string]string{
		"markup":    "{\"note\": \"<!channel> @everyone <at>Ann</at> [a](https://example.com) ``` *b* {{{DATE(2031-03-03T09:00:00Z)}}\"}",
		"null":      `null`,
		"empty":     `""`,
		"emoji":     filled(`"`, "😀", `"`),
		"controls":  filled(`"`, `\u0001\"`, `"`),
		"backticks": filled(`"`, "`{{", `"`),
		"items":     filled(`[`, `1,`, `1]`),
		"depth":     strings.Repeat(`[`, 9000) + strings.Repeat(`]`, 9000),
	} {
		e := event(data)
		e.Type = strings.Repeat("a", 255)
		message := func(service string) gjson.Result {
			body, err := apply(t, service, e)
			if err != nil || !gjson.Valid(body) {
				t.Fatalf("%s for %s: got %.80s and %v", name, service, body, err)
			}
			return gjson.Parse(body)
		}
		expect := func(what string, ok bool) {
			if !ok {
				t.Errorf("%s: want %s", name, what)
			}
		}
		fits := func(text gjson.Result, limit int) bool {
			return text.Str != "" && len(utf16.Encode([]rune(text.Str))) <= limit
		}

		slack := message("slack")
		expect("Slack's header to fit", fits(slack.Get("blocks.0.text.text"), 150))
		expect("Slack's section to fit", fits(slack.Get("blocks.1.text.text"), 3000))
		expect("Slack's section in plain text", slack.Get("blocks.1.text.type").Str == "plain_text")

		teams := message("Teams")
		run := teams.Get("attachments.0.content.body.1.inlines.0")
		expect("Teams' message to fit, even in UTF-16", 2*len(utf16.Encode([]rune(teams.Raw))) < 28_000 && len(teams.Raw) < 28_000)
		expect("Teams' text in a run with no macro", run.Get("type").Str == "TextRun" && fits(run.Get("text"), 3000) && !strings.Contains(run.Get("text").Str, "{{"))

		discord := message(" DISCORD\n")
		content := discord.Get("content")
		expect("Discord's content to fit", fits(content, 2000))
		expect("no backticks for Discord but the transform's own", strings.Count(content.Str, "`") == 10)
		expect("no mentions for Discord", discord.Get("allowed_mentions.parse").Raw == "[]")

		if name == "markup" {
			for _, shown := range []string{slack.Get("blocks.1.text.text").Str, run.Get("text").Str, strings.Split(content.Str, "```")[1][len("json"):]} {
				expect("the data's whole text in "+shown, gjson.Get(shown, "note").Str == gjson.Get(data, "note").Str)
			}
		}
	}
}
