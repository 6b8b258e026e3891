package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// checkCRS reads the "crs" member of GeoJSON's first edition, which QGIS still writes, and PostGIS in each geometry.
func checkCRS(value jsontext.Value, atTop bool) error {
	var crs struct {
		Properties struct {
			Name jsontext.Value `json:"name"`
			Code jsontext.Value `json:"code"`
		} `json:"properties"`
	}
	name := scalarText(value)
	if err := json.Unmarshal(value, &crs); err == nil {
		name = scalarText(crs.Properties.Name) + scalarText(crs.Properties.Code)
	}
	code := crsCode(name)
	number, _ := strconv.Atoi(code)
	if name == "" || slices.Contains(longitudeFirst, code) || slices.Contains(likeWGS84, number) {
		return nil
	}
	c := convertible{fault: fmt.Sprintf("the coordinates are in %.60q, not WGS84 longitude and latitude", name)}
	if !atTop { // ogr2ogr would not heed it, and would copy it into the result
		c.sourceCRS = unknownCRS
		c.options = []string{"-noNativeData"}
		if number > 0 && strings.Contains(strings.ToUpper(string(value)), "EPSG") {
			c.sourceCRS = "EPSG:" + code
		}
	}
	return c
}

// CheckContentCRS reads the header in which OGC API Features states an answer's system. There, unlike in a "crs"
// member, an EPSG code of degrees means latitude first.
func CheckContentCRS(header string) error {
	name := strings.Trim(header, "<>[] ")
	if name == "" || slices.Contains(longitudeFirst, crsCode(name)) {
		return nil
	}
	return fmt.Errorf("its Content-Crs is %.60q, not WGS84 longitude and then latitude; "+
		"ask for crs=http://www.opengis.net/def/crs/OGC/1.3/CRS84 in the URL", name)
}

func crsCode(name string) string { return strings.ToUpper(name[strings.LastIndexAny(name, ":/#")+1:]) }

// longitudeFirst are the OGC's own names for degrees of WGS84 and NAD83.
var longitudeFirst = []string{"CRS84", "CRS84H", "CRS83"}

// likeWGS84 are the EPSG codes of longitude and latitude in the editions and national realisations of WGS84, ITRF,
// ETRS89, NAD83, SIRGAS and their like. All lie within about 2 m of each other. Sharing the ellipsoid is not enough:
// GGRS87 does, and is 300 m away.
var likeWGS84 = []int{
	3823, 3824, 3888, 3889, 4017, 4023, 4040, 4046, 4074, 4075, 4080, 4081, 4130, 4133, 4148, 4151, 4152, 4163, 4166,
	4167, 4170, 4171, 4173, 4176, 4180, 4189, 4190, 4258, 4269, 4283, 4326, 4347, 4463, 4466, 4469, 4470, 4480, 4482,
	4483, 4490, 4557, 4558, 4612, 4617, 4619, 4624, 4627, 4640, 4659, 4661, 4667, 4669, 4670, 4674, 4686, 4687, 4693,
	4694, 4702, 4737, 4740, 4742, 4747, 4749, 4755, 4757, 4758, 4759, 4761, 4762, 4763, 4764, 4765, 4883, 4885, 4887,
	4889, 4893, 4895, 4898, 4907, 4909, 4921, 4923, 4925, 4927, 4929, 4931, 4933, 4935, 4937, 4939, 4941, 4943, 4945,
	4947, 4949, 4951, 4953, 4955, 4957, 4959, 4961, 4963, 4965, 4967, 4971, 4973, 4975, 4977, 4979, 4981, 4983, 4989,
	4997, 4999, 5012, 5013, 5245, 5246, 5251, 5252, 5263, 5264, 5323, 5324, 5340, 5342, 5353, 5354, 5359, 5360, 5364,
	5365, 5370, 5371, 5372, 5373, 5380, 5381, 5392, 5393, 5488, 5489, 5545, 5546, 5592, 5593, 5885, 5886, 6134, 6135,
	6318, 6319, 6321, 6322, 6324, 6325, 6364, 6365, 6667, 6668, 6705, 6706, 6782, 6783, 6979, 6980, 6986, 6987, 7034,
	7035, 7036, 7037, 7038, 7039, 7040, 7041, 7042, 7072, 7073, 7084, 7085, 7086, 7087, 7088, 7133, 7135, 7136, 7138,
	7139, 7372, 7373, 7657, 7659, 7661, 7663, 7665, 7678, 7680, 7682, 7683, 7685, 7686, 7797, 7798, 7816, 7843, 7844,
	7880, 7881, 7885, 7886, 7900, 7901, 7902, 7903, 7904, 7905, 7906, 7907, 7908, 7909, 7910, 7911, 7912, 7915, 7917,
	7919, 7921, 7923, 7925, 7927, 7929, 7931, 8085, 8086, 8231, 8232, 8235, 8237, 8239, 8240, 8244, 8246, 8248, 8249,
	8251, 8252, 8254, 8255, 8399, 8403, 8426, 8427, 8430, 8431, 8449, 8542, 8544, 8545, 8684, 8685, 8698, 8699, 8817,
	8818, 8860, 8888, 8899, 8900, 8901, 8902, 8906, 8907, 8916, 8918, 8920, 8922, 8924, 8926, 8928, 8930, 8932, 8934,
	8936, 8938, 8940, 8942, 8944, 8946, 8948, 8949, 8972, 8973, 8974, 8975, 8976, 8977, 8978, 8979, 8980, 8981, 8982,
	8983, 8984, 8985, 8986, 8987, 8988, 8989, 8990, 8991, 8992, 8993, 8994, 8995, 8996, 8997, 8998, 8999, 9000, 9002,
	9003, 9005, 9006, 9008, 9009, 9011, 9012, 9013, 9014, 9016, 9017, 9018, 9019, 9053, 9054, 9055, 9056, 9057, 9059,
	9060, 9061, 9062, 9063, 9064, 9065, 9066, 9067, 9068, 9069, 9071, 9072, 9074, 9075, 9139, 9140, 9147, 9148, 9152,
	9153, 9183, 9184, 9293, 9294, 9308, 9309, 9332, 9333, 9379, 9380, 9469, 9470, 9474, 9475, 9695, 9696, 9701, 9702,
	9754, 9755, 9776, 9777, 9778, 9779, 9781, 9782, 9783, 9784, 9989, 9990, 20040, 20041,
}
