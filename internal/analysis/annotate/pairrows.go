package annotate

import (
	"encoding/hex"
	"fmt"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/process"
)

// Self returns the old self cost and the new.
func (p Pair) Self() [2]profile.Cost { return p.costs(func(h *Half) Mean { return h.Self }) }

// Total returns the old total and the new.
func (p Pair) Total() [2]profile.Cost { return p.costs(func(h *Half) Mean { return h.Total }) }

func (p Pair) costs(meanOf func(*Half) Mean) (costs [2]profile.Cost) {
	for i, h := range []*Half{p.Old, p.New} {
		if h != nil {
			costs[i] = meanOf(h).Cost()
		}
	}
	return costs
}

// HasCalls reports a row whose total adds more to its self cost than a few interrupts would.
func (c *Comparison) HasCalls(p Pair) bool {
	const leastShare = 2
	self, total, whole := p.Self(), p.Total(), c.Whole.Total()
	return view.Share(total[0].Weight-self[0].Weight, whole[0].Weight) >= leastShare || view.Share(total[1].Weight-self[1].Weight, whole[1].Weight) >= leastShare
}

// IsEdited reports a line whose text is not that of the other side, spacing apart.
func (p Pair) IsEdited() bool {
	return p.Either().Number > 0 && (p.Old == nil || p.New == nil || withoutSpaces(p.Old.Source) != withoutSpaces(p.New.Source))
}

// A LinePairRow is a LineRow with the old side too. The numbers of a side that
// lacks the line are null. Its fields are a promise to users' scripts.
type LinePairRow struct {
	Event           string       `json:"event"`
	Function        string       `json:"function"`
	File            string       `json:"file"`
	Line            *uint32      `json:"line"`
	Text            string       `json:"text"`
	Samples         *uint64      `json:"samples"`
	Weight          *uint64      `json:"weight"`
	TotalSamples    *uint64      `json:"total_samples"`
	TotalWeight     *uint64      `json:"total_weight"`
	Unit            process.Unit `json:"unit"`
	OldLine         *uint32      `json:"old_line"`
	OldText         *string      `json:"old_text"`
	OldSamples      *uint64      `json:"old_samples"`
	OldWeight       *uint64      `json:"old_weight"`
	OldTotalSamples *uint64      `json:"old_total_samples"`
	OldTotalWeight  *uint64      `json:"old_total_weight"`
	Rose            bool         `json:"rose"`
}

// An InstructionPairRow is an InstructionRow with the old side too.
type InstructionPairRow struct {
	LinePairRow
	Address    *string `json:"address"`
	Bytes      *string `json:"bytes"`
	Source     string  `json:"source"`
	BuildID    *string `json:"build_id"`
	OldAddress *string `json:"old_address"`
	OldBytes   *string `json:"old_bytes"`
	OldBuildID *string `json:"old_build_id"`
}

func (c *Comparison) row(p Pair, textOf func(*Half) string) LinePairRow {
	either, self, total := p.Either(), p.Self(), p.Total()
	row := LinePairRow{Event: c.Event.Name, Unit: c.Event.Unit, Function: either.Function, File: either.File, Text: textOf(either), Rose: p.Rose}
	if p.New != nil {
		row.Line, row.Samples, row.Weight = &p.New.Number, &self[1].Samples, &self[1].Weight
		row.TotalSamples, row.TotalWeight = &total[1].Samples, &total[1].Weight
	}
	if p.Old != nil {
		row.OldLine, row.OldSamples, row.OldWeight = &p.Old.Number, &self[0].Samples, &self[0].Weight
		row.OldText, row.OldTotalSamples, row.OldTotalWeight = new(textOf(p.Old)), &total[0].Samples, &total[0].Weight
	}
	return row
}

// LinePairRows returns a row for each line of each comparison.
func LinePairRows(comparisons []*Comparison) (rows []LinePairRow) {
	for _, c := range comparisons {
		for _, p := range c.Lines {
			rows = append(rows, c.row(p, func(h *Half) string { return h.Source }))
		}
	}
	return rows
}

// InstructionPairRows returns a row for each instruction of each comparison.
func InstructionPairRows(comparisons []*Comparison) (rows []InstructionPairRow) {
	describe := func(h *Half) (address, bytes, buildID *string) {
		if h == nil {
			return nil, nil, nil
		}
		return new(fmt.Sprintf("%#x", h.Instruction.Address)), new(hex.EncodeToString(h.Instruction.Bytes)), &h.Instruction.BuildID
	}
	for _, c := range comparisons {
		for _, p := range c.Instructions {
			row := InstructionPairRow{LinePairRow: c.row(p, func(h *Half) string { return h.Instruction.Text }), Source: p.Either().Source}
			row.Address, row.Bytes, row.BuildID = describe(p.New)
			row.OldAddress, row.OldBytes, row.OldBuildID = describe(p.Old)
			rows = append(rows, row)
		}
	}
	return rows
}
