package plan

import (
	"regexp"
	"strings"

	"github.com/pawl/pawl/internal/textutil"
)

// This file tells, by their headings, the parts of a document that hold its work from those that only go with it.

// topic is what a heading says of its section. Those from laterWork on name the work, the plainest last.
type topic uint8

const (
	unknownTopic topic = iota
	// backgroundTopic explains the work, and may well hold it too.
	backgroundTopic
	// asideTopic is not to be done: findings, decisions, risks.
	asideTopic
	closingTopic
	laterWork
	solutionWork
	retoldWork
	approachWork
	changesWork
	implementationWork
	stepsWork
)

const closingWords = `verif(?:y|ication)|validation|test(?:s|ing)?|acceptance|qa|success|done|completion|exit|` +
	`checks|before (?:you )?(?:merg|shipp?)(?:e|ing)?|` +
	`definition of done|done when|v[eé]rifica\pL+|pruebas|testes|верификация|проверка|тестирование|验证|驗證|测试|` +
	`検証|テスト|검증|테스트`

// optionLead starts one of several ways to do the work.
const optionLead = `^(?:option|alternative|approach) (?:[a-z]|\d+)(?:$|:| [-—–(])`

// wholeName matches a heading that is one of these words, apart from a few that qualify it.
func wholeName(words string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:key|open|known|main|final|manual|automated|design|technical|explicit|important|` +
		`unit|e2e|end-to-end|smoke|how to|post-\pL+) )*(?:` + words + `)(?: (?:plan|steps?|checklist|criteria|strategy|` +
		`approach|cases|scenarios|scripts?|commands?|metrics|tests?|testing|made|found|considered|locked|log|analysis))*` +
		`(?:$| ?[(:&/,+—–]| - | and )`)
}

// anyWord matches a heading that has one of these words. A script with no spaces has no word boundaries.
func anyWord(words, unspaced string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\PL)(?:` + words + `)(?:\PL|$)|` + unspaced)
}

var (
	sectionNumber = regexp.MustCompile(`^\d+(?:\.\d+)*[a-z]?\PL+`)
	// The first that matches counts.
	topicNames = []struct {
		topic topic
		name  *regexp.Regexp
	}{
		{closingTopic, wholeName(closingWords)},
		{closingTopic, startsWith(`(?:\pL+ )?steps? (?:to|for) (?:manual(?:ly)? )?`+
			`(?:verif(?:y|ying|ication)|test(?:ing)?|validat(?:e|ion)|confirm|qa)\b`,
			`(?:to|steps? to) (?:verify|test|check)(?: it| this)?$`, `\pL+ (?:verification|test(?:ing)?|qa) steps\b`)},
		{asideTopic, wholeName(`findings?|decisions?|assumptions?|questions?|risks?|constraints|principles|` +
			`prerequisites?|non-goals|edge cases|alternatives?|trade-?offs?|references|(?:implementation )?notes|` +
			`(?:deploy(?:ment)?|roll-?out|release) steps|(?:approaches|options|candidates) considered|` +
			`roll-?back|root causes?|reproduction|(?:pre-\pL+|review|pr|merge|release|deployment) checklist`)},
		{asideTopic, regexp.MustCompile(`^(?:future|out of scope|not in scope|rejected|alternative approach|` +
			`(?:current|existing|previous) (?:implementation|approach|state|behaviou?r|flow)|breaking changes|` +
			`why (?:this|the) |(?:how|what) .*\b(?:works?|happens|behaves) (?:today|now|currently)|how .*\bcurrently)|` +
			`\bto (?:reproduce|repro)\b|\bto replicate$|\brepro(?:duction)? steps\b|` +
			`^steps? (?:to|for) (?:deploy(?:ment)?|release|roll ?out|reproduc\pL+)\b|\((?:rejected|not recommended|future)\)?`)},
		{approachWork, regexp.MustCompile(optionLead + `.*\b(?:recommended|chosen|selected|preferred)\b`)},
		{asideTopic, regexp.MustCompile(optionLead)},
		{laterWork, regexp.MustCompile(`\b(?:next|follow-up) (?:steps|tasks)\b`)},
		{retoldWork, regexp.MustCompile(`\b(?:implementation|changes|plan) (?:order|summary|overview|sequence|details)\b|` +
			`\b(?:order|summary|overview) of (?:implementation|changes)\b`)},
		{stepsWork, anyWord(`steps|step-by-step|tasks|pasos|passos|étapes|schritte|aufgaben|tareas|tâches|шаги|задачи`,
			`步骤|步驟|手順`)},
		{implementationWork, anyWord(`impl[eé]menta\pL+|umsetzung|реализаци\pL`, `实现|实施|実装|구현`)},
		{changesWork, anyWord(`changes|cambios|änderungen|изменения`, `変更内容|变更|변경 ?사항`)},
		{approachWork, anyWord(`approach|plan|plano|план`, `计划|計画|계획`)},
		{solutionWork, regexp.MustCompile(`^(?:the |proposed |recommended |suggested )?(?:solution|fix)$`)},
		{backgroundTopic, wholeName(`context|background|overview|summary|introduction|goals?|objectives?|purpose|` +
			`motivation|why|scope|status|problems?(?: statement)?|issues|requirements|architecture|design|dependencies|` +
			`(?:critical |relevant )?files(?: .*)?|` +
			`contexto|contexte|kontext|контекст|обзор|цель|(?:\pL+ )?проблем\pL|背景|概要|概述|배경|개요`)},
	}
)

// plainLabel is a label in lower case, without its section's number.
func plainLabel(label string) string {
	return sectionNumber.ReplaceAllString(strings.ToLower(textutil.Cut(label, 100)), "")
}

func topicOf(label string) topic {
	if label == "" {
		return unknownTopic
	}
	label = plainLabel(label)
	if whyLeftOut(label) != notLeftOut {
		return asideTopic
	}
	for _, t := range topicNames {
		if t.name.MatchString(label) {
			return t.topic
		}
	}
	return unknownTopic
}

func (t topic) namesWork() bool { return t >= laterWork }

func (t topic) besideWork() bool { return t == asideTopic || t == closingTopic }

// scope is a topic, and the heading that names it.
type scope struct {
	topic   topic
	heading int
}

// scopes gives each heading its own topic or the one above it. Nothing in a closing section or an aside is work.
// The title names no topic, and neither does a heading such as "Step 4: Tests".
func (d *document) scopes() map[int]scope {
	if d.topics != nil {
		return d.topics
	}
	d.topics = make(map[int]scope, len(d.headings))
	for _, i := range d.headings {
		s, label := d.topics[d.lines[i].heading], textutil.Cut(d.labelOf(i), 100)
		if !s.topic.besideWork() && !d.isTitle(i) && !stepHeading.MatchString(label) && !taskHeading.MatchString(label) {
			own := topicOf(label)
			// A Fix within a section is that section's alone.
			if above := d.lines[i].heading; own == solutionWork && above >= 0 && !d.isTitle(above) {
				own = unknownTopic
			}
			// "Phase 2: Rollout (future)" is an aside, and "Phase 2: API changes" only a phase.
			if own.besideWork() || own != unknownTopic && !phaseHeading.MatchString(label) &&
				(own != backgroundTopic || !s.topic.namesWork()) {
				s = scope{own, i}
			}
		}
		d.topics[i] = s
	}
	return d.topics
}

// scopeOf is the scope that line i lies in.
func (d *document) scopeOf(i int) scope { return d.scopes()[d.lines[i].heading] }
