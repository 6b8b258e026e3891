package sim

import (
	"fmt"
	"strconv"
	"strings"
)

// command is the fields of a sentence; the first is its name.
type command []string

// number reads a field; one that is missing or no number gives -1, which no command accepts.
func (c command) number(i int) int {
	if i < len(c) {
		if n, err := strconv.ParseUint(c[i], 10, 16); err == nil {
			return int(n)
		}
	}
	return -1
}

// answerText returns the bodies of the sentences that answer c.
func (d *Device) answerText(c command) []string {
	switch {
	case d.family == "mtk" && strings.HasPrefix(c[0], "PMTK"):
		return d.answerMTK(c)
	case d.family == "airoha":
		return d.answerAiroha(c)
	case d.family == "casic":
		return d.answerCASIC(c)
	case d.family == "sirf":
		return d.answerSiRF(c)
	}
	return nil
}

func (d *Device) answerMTK(c command) []string {
	const unsupported, failed, done = 1, 2, 3
	order := [kinds]kind{gll, rmc, vtg, gga, gsa, gsv}
	flag := done
	switch c[0] {
	case "PMTK605":
		return []string{"PMTK705,AXN_3.10,0000,gnssd simulator,1.0"}
	case "PMTK400":
		return []string{fmt.Sprintf("PMTK500,%d,0,0,0,0", d.Period.Milliseconds())}
	case "PMTK220", "PMTK300":
		if ms := c.number(1); !d.setPeriod(ms, ms >= 100 && ms <= 10000 && (ms <= 1000 || ms%1000 == 0)) {
			flag = failed
		}
	case "PMTK314":
		for i, k := range order {
			if !d.setDivider(k, c.number(i+1), 5) {
				flag = failed
			}
		}
	default:
		flag = unsupported
	}
	return []string{fmt.Sprintf("PMTK001,%s,%d", strings.TrimPrefix(c[0], "PMTK"), flag)}
}

func (d *Device) answerAiroha(c command) []string {
	const done, working, unsupported, badParameter = 0, 1, 3, 4
	id, isPAIR := strings.CutPrefix(c[0], "PAIR")
	ack := func(result int) string { return fmt.Sprintf("PAIR001,%s,%d", id, result) }
	switch {
	case c[0] == "PQTMVERNO":
		return []string{"PQTMVERNO,GNSSDSIMULATOR,2027/01/01,00:00:00"}
	case !isPAIR:
		return nil
	case id == "021":
		return []string{ack(done), "PAIR021,AG3335M_GNSSD_SIMULATOR"}
	case id == "051":
		return []string{ack(done), fmt.Sprintf("PAIR051,%d", d.Period.Milliseconds())}
	case id == "050":
		ms := c.number(1)
		if !d.setPeriod(ms, ms >= 100 && ms <= 1000) {
			return []string{ack(badParameter)}
		}
		return []string{ack(working), ack(done)}
	case id == "062":
		if !d.setDivider(kind(c.number(1)), c.number(2), 20) {
			return []string{ack(badParameter)}
		}
		return []string{ack(done)}
	case id == "513":
		d.Saved = true
		return []string{ack(done)}
	}
	return []string{ack(unsupported)}
}

// answerCASIC acknowledges nothing, like the real chips.
func (d *Device) answerCASIC(c command) []string {
	switch c[0] {
	case "PCAS06":
		return []string{"GPTXT,01,01,02,SW=GNSSD SIMULATOR,V1.0"}
	case "PCAS02":
		d.setCASICPeriod(c.number(1))
	case "PCAS03":
		for k := range kinds {
			d.setDivider(k, c.number(int(k)+1), 9)
		}
	case "PCAS00":
		d.Saved = true
	}
	return nil
}

// answerSiRF acknowledges nothing and, as some real units do, echoes what it does not know.
func (d *Device) answerSiRF(c command) []string {
	const setRate, fiveHzOn, fiveHzOff = 0, 6, 7
	if c[0] != "PSRF103" {
		return []string{strings.Join(c, ",")}
	}
	switch c.number(2) {
	case setRate:
		d.setDivider(kind(c.number(1)), c.number(3), 255)
	case fiveHzOn:
		d.setPeriod(200, true)
	case fiveHzOff:
		d.setPeriod(1000, true)
	}
	return nil
}
