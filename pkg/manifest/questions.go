package manifest

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
)

var questionsBlock = regexp.MustCompile(`(?m)^"?questions"?:.*(\n([ \t#-].*)?)*`)

// question is a Question with the line that asks it.
type question struct {
	v1beta1.Question
	line int
}

// questionsIn reads only the questions, since the rest need not be YAML until they are answered.
func questionsIn(text string) (all []question, flaws []flaw) {
	if span := questionsBlock.FindStringIndex(text); span != nil {
		text = strings.Repeat("\n", strings.Count(text[:span[0]], "\n")) + text[span[0]:span[1]]
	}
	roots, aliased, _ := parse(text) // A syntax error is reported when the whole is parsed.
	if len(roots) == 0 || aliased > maxAliased || tagOf(child(roots[0], "questions")) == tagNull {
		return nil, nil
	}
	for _, n := range asList(child(roots[0], "questions")) {
		q := question{line: n.Line}
		var e expander
		var d decoder
		d.decode(e.expand(resolve(n), reflect.TypeOf(q.Question)), reflect.ValueOf(&q.Question).Elem())
		for _, p := range slices.Concat(e.problems, d.problems) {
			flaws = append(flaws, flaw{p.Code, p.Cause, p.Fix, n.Line, n.Column})
		}
		all = append(all, q)
	}
	return all, flaws
}

// answer fills in defaults, and names each required question that applies and has no answer.
func answer(questions []question, answers map[string]string, namespace string) (map[string]string, []flaw) {
	for _, q := range questions {
		for _, sub := range q.Subquestions {
			showIf := sub.ShowIf + "&&" + q.ShowIf
			if q.ShowSubquestionIf != "" {
				showIf += "&&" + q.Variable + "=" + q.ShowSubquestionIf
			}
			asked := v1beta1.Question{Variable: sub.Variable, Required: sub.Required, Default: sub.Default, ShowIf: showIf}
			questions = append(questions, question{asked, q.line})
		}
	}
	values := map[string]string{}
	for _, q := range questions {
		if q.Default != "" {
			values[q.Variable] = q.Default
		}
	}
	maps.Copy(values, answers)
	values["NAMESPACE"] = namespace
	unmet := func(condition string) bool {
		name, want, ok := strings.Cut(strings.TrimSpace(condition), "=")
		if name, negated := strings.CutSuffix(name, "!"); negated {
			return values[name] == want
		}
		return ok && values[name] != want
	}
	var flaws []flaw
	for _, q := range questions {
		if q.Required && values[q.Variable] == "" && !slices.ContainsFunc(strings.Split(q.ShowIf, "&&"), unmet) {
			flaws = append(flaws, flaw{"missing-answer", "the required question " + q.Variable + " has no answer",
				"pass --answer " + q.Variable + "=VALUE, or set it in a Stack's spec.answers", q.line, 1})
		}
	}
	return values, flaws
}
