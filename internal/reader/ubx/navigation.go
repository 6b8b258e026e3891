package ubx

import (
	"math"

	"github.com/gnssd/gnssd/internal/gnss"
	"github.com/gnssd/gnssd/internal/reader/epoch"
)

// So many of a field's unit make a degree or a metre.
const (
	perDegree, perFineDegree, perCourseDegree = 1e7, 1e9, 1e5
	cm, mm, tenthMM                           = 100, 1000, 10_000
)

// The types of solution that count. A timing receiver's is the position that it has surveyed.
const typeReckoned, type2D, typeTimeOnly = 1, 2, 5

// grade is what the receiver says of an epoch's position.
type grade struct {
	status  epoch.Status
	quality gnss.Quality
	mode    gnss.Mode
}

// hearGrade takes the type and flags that PVT, SOL and STATUS share, and the state of RTK: 1 float, 2 fixed.
func (d *Decoder) hearGrade(kind, flags, rtk byte) {
	const fixOK, differential = 1, 2
	g := grade{status: epoch.Valid, mode: gnss.Mode3D}
	switch {
	case kind < typeReckoned || kind > typeTimeOnly:
		g.status = epoch.Void
	case flags&fixOK == 0:
		g.status = epoch.Void
		d.Rejected++
	case kind == typeReckoned:
		g.quality = gnss.QualityEstimated
		g.mode = gnss.ModeUnknown
	case rtk == 2:
		g.quality = gnss.QualityRTKFixed
	case rtk == 1:
		g.quality = gnss.QualityRTKFloat
	case flags&differential != 0:
		g.quality = gnss.QualityDGPS
	}
	if kind == type2D {
		g.mode = gnss.Mode2D
	}
	if g.status == epoch.Void {
		d.Void++
	}
	// SOL knows nothing of RTK, so it must not take back what another message has said.
	was := d.open.grade.quality
	if g.quality == gnss.QualityDGPS && (was == gnss.QualityRTKFixed || was == gnss.QualityRTKFloat) {
		g.quality = was
	}
	d.open.grade = g
	d.open.graded = true
}

// possible refuses a position that is off the earth, or at 0, 0, as the decoder for NMEA does.
func possible(p *epoch.Part) bool {
	return p.Contents&epoch.HasPosition == 0 || (math.Abs(p.Lat) <= 90 && math.Abs(p.Lon) <= 180 && (p.Lat != 0 || p.Lon != 0))
}

func height(value int64, scale float64) gnss.Optional {
	return figure(value, scale, -20_000, 2_000_000)
}

// accuracy is absent for 0, and for the thousands of kilometres that stand for unknown.
func accuracy(value int64, scale float64) gnss.Optional {
	return figure(value, scale, 1.0/tenthMM, 10_000)
}

const fastest = 50_000 // metres a second, as for NMEA

// place sets the position. Its heights are in tenths of a millimetre.
func place(part *epoch.Part, lon, lat, ellipsoid, seaLevel int64) {
	part.Lon, part.Lat = float64(lon)/perFineDegree, float64(lat)/perFineDegree
	part.AltM = height(seaLevel, tenthMM)
	part.GeoidM = figure(ellipsoid-seaLevel, tenthMM, -1000, 1000)
}

// readPlace reads the position and its accuracy, as PVT and POSLLH lay them out.
func readPlace(part *epoch.Part, p payload) {
	const finer = perFineDegree / perDegree
	place(part, p.i4(0)*finer, p.i4(4)*finer, p.i4(8)*10, p.i4(12)*10)
	part.AccuracyM = accuracy(p.u4(16), mm)
	part.AltAccuracyM = accuracy(p.u4(20), mm)
}

// direction reads a course or a heading.
func direction(value int64) gnss.Optional {
	if value < 0 {
		value += 360 * perCourseDegree
	}
	return figure(value, perCourseDegree, 0, 360)
}

func motion(speed, down, speedAccuracy int64, scale float64, course int64) epoch.Motion {
	return epoch.Motion{
		SpeedMPS:         figure(speed, scale, 0, fastest),
		CourseDeg:        direction(course),
		ClimbMPS:         figure(-down, scale, -fastest, fastest),
		SpeedAccuracyMPS: accuracy(speedAccuracy, scale),
	}
}

func (d *Decoder) readPVT(p payload) {
	const placeInvalid = 1
	var confirmations, flaws byte
	if len(p) >= 92 { // On u-blox 7, whose PVT is shorter, these bytes are reserved.
		confirmations = p[22]
		flaws = p[78]
	}
	d.hearFlaggedUTC(p[4:11], p.i4(16), p[11], confirmations)
	kind := p[20]
	if flaws&placeInvalid != 0 {
		kind = 0
	}
	d.hearGrade(kind, p[21], p[21]>>6)
	part := d.add(kindPVT, epoch.Full, epoch.HasPosition|epoch.HasHeight|epoch.HasMotion)
	readPlace(part, p[24:])
	part.Motion = motion(p.i4(60), p.i4(56), p.u4(68), mm, p.i4(64))
	part.Satellites = gnss.Some(float64(p[23]))
}

// readPVAT reads what dead-reckoning firmware may send in place of PVT.
func (d *Decoder) readPVAT(p payload) {
	const headingValid = 0x20
	flags := p[25]
	d.hearFlaggedUTC(p[6:13], p.i4(20), p[5], p[26])
	d.hearGrade(p[24], flags, flags>>6)
	part := d.add(kindPVT, epoch.Full, epoch.HasPosition|epoch.HasHeight|epoch.HasMotion)
	readPlace(part, p[28:])
	part.Motion = motion(p.i4(64), p.i4(60), p.u4(68), mm, p.i4(84))
	part.Satellites = gnss.Some(float64(p[27]))

	var heading gnss.Optional
	if flags&headingValid != 0 {
		heading = direction(p.i4(80))
	}
	d.epochs.Heading(heading, epoch.Aside{From: "NAV-PVAT"})
}

// readRELPOSNED reads the direction from one antenna to another. From a base that stands on the ground, that says
// nothing of the vehicle.
func (d *Decoder) readRELPOSNED(p payload) {
	const fixOK, baselineValid, baseMoves, headingValid = 0x01, 0x04, 0x20, 0x100
	const needed = fixOK | baselineValid | baseMoves | headingValid
	if len(p) < 64 || p[0] != 1 { // Version 0 has no heading.
		return
	}
	var heading gnss.Optional
	if p.u4(60)&needed == needed {
		heading = direction(p.i4(24))
	}
	aside := d.aside("NAV-RELPOSNED", p.u4(4))
	aside.Trails = aside.Trails && p.u4(60)&baseMoves != 0 // No fix should wait for a bearing.
	d.epochs.Heading(heading, aside)
}

// aside describes the frame being decoded, which is of the epoch at tow.
func (d *Decoder) aside(name string, tow int64) epoch.Aside {
	return epoch.Aside{From: name, Read: d.read, Trails: d.open.passed && tow == d.open.tow}
}

func (d *Decoder) readSTATUS(p payload) {
	d.hearGrade(p[4], p[5], p[7]>>6)
	spoofing := p[7] >> 3 & 3
	aside := d.aside("NAV-STATUS", d.open.tow)
	aside.Trails = aside.Trails && spoofing != stateUnknown // No fix should wait for a detector that is off.
	d.epochs.Spoofing(spoofing > stateClear, aside)
}

func (d *Decoder) readPOSLLH(p payload) {
	part := d.add(kindOther, epoch.Full, epoch.HasPosition|epoch.HasHeight)
	readPlace(part, p[4:])
}

func (d *Decoder) readHPPOSLLH(p payload) {
	const placeInvalid = 1
	if p[3]&placeInvalid != 0 {
		return
	}
	part := d.add(kindOther, epoch.Precise, epoch.HasPosition|epoch.HasHeight|epoch.HasMillimetres)
	place(part, p.i4(8)*100+p.i1(24), p.i4(12)*100+p.i1(25), p.i4(16)*10+p.i1(26), p.i4(20)*10+p.i1(27))
	part.AccuracyM = accuracy(p.u4(28), tenthMM)
	part.AltAccuracyM = accuracy(p.u4(32), tenthMM)
}

func (d *Decoder) readVELNED(p payload) {
	part := d.add(kindOther, epoch.Full, epoch.HasMotion)
	part.Motion = motion(p.u4(20), p.i4(12), p.u4(28), cm, p.i4(24))
}

func (d *Decoder) readDOP(p payload) {
	dop := func(at int) gnss.Optional { return figure(p.u2(at), 100, 0.01, 99.9) }
	d.view.PDOP = dop(6)
	d.view.VDOP = dop(10)
	d.view.HDOP = dop(12)
	d.dopAt = d.open.tow
	d.epochs.Geometry(gnss.ModeUnknown, d.view.VDOP)
}

// readSOL reads all that gpsd leaves a u-blox 6 or 7 sending. It is in earth-centred axes, and knows no sea level.
func (d *Decoder) readSOL(p payload) {
	const weekValid, towValid = 4, 8
	if flags := p[11]; flags&weekValid != 0 && flags&towValid != 0 {
		d.clock.hearWeek(p.i2(8))
	}
	d.hearGrade(p[10], p[11], 0)
	vector := func(at int) (x, y, z float64) {
		return float64(p.i4(at)) / cm, float64(p.i4(at+4)) / cm, float64(p.i4(at+8)) / cm
	}
	part := d.add(kindSOL, epoch.Plain, epoch.HasPosition|epoch.HasMotion)
	lat, lon, metres := geodetic(vector(12))
	part.EllipsoidM = within(metres, -20_000, 2_000_000)
	if part.EllipsoidM.Valid {
		part.Lat, part.Lon = degrees(lat), degrees(lon)
	}
	// Its one accuracy is of all three axes. Height usually has at least half of that variance.
	part.AccuracyM = accuracy(p.u4(24), cm*math.Sqrt2)
	part.AltAccuracyM = part.AccuracyM
	part.Satellites = gnss.Some(float64(p[47]))

	x, y, z := vector(28)
	east, north, up := local(lat, lon, x, y, z)
	part.Motion = epoch.Motion{
		SpeedMPS:         within(math.Hypot(east, north), 0, fastest),
		ClimbMPS:         within(up, -fastest, fastest),
		SpeedAccuracyMPS: accuracy(p.u4(40), cm),
	}
	if part.SpeedMPS.Value > 0 {
		part.CourseDeg = gnss.Some(math.Mod(degrees(math.Atan2(east, north))+360, 360))
	}
}
