package format

import (
	"strings"
	"testing"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const plain = "name,lat,lon,radius_m\nSüd,1.5,-2.5,1500\n"
	for name, text := range map[string]string{
		"plain":              plain,
		"Excel":              "\ufeffName;Längengrad;Breitengrad;Radius\r\n\r\nSüd;-2,5;1,5;1500,0\r\n;;;\r\n",
		"Excel for Mac":      strings.ReplaceAll(plain, "\n", "\r"),
		"Unicode text":       inUTF16(t, strings.ReplaceAll(plain, ",", "\t")),
		"a separator row":    "sep=;\n" + strings.ReplaceAll(plain, ",", ";"),
		"a title":            "Sites by latitude, longitude\n\"of 3\" pipes,,\n,,\n" + plain,
		"LibreOffice":        "nom,latitude,longitude,rayon\nSüd,\"1,5\",\"-2,5\",1500\n",
		"units":              "Site name, Latitude (°), Longitude (°), Radius (m)\nSüd, 1.5° N, 2.5 W, 1500 m",
		"empty columns":      ",name,lat,lon,radius_m,,\n,Süd,1.5,−2.5,1500,,\n",
		"WKT by hand":        "name;wkt;radius_m\nSüd;\"srid=4326;multipoint zm( 9  9 1 2 ,\r\n-2.5 1.5 1e2 2 )\";1500\nb;POINT Z EMPTY\n",
		"wrapped titles":     "5\" pipes\r\n\"Site\nname\";\"Latitude\n(N/S)\";\"Longitude\n(W)\";\"Radius\n(m)\"\r\nSüd;1,5;-2,5;1500\r\n",
		"spaced thousands":   "nom;lat;lon;rayon\nSüd;1,5;-2,5;1\u202f500,00 m\n",
		"no place yet":       plain + "planned,,,50\nmoving,n/a,#N/A,\n",
		"seconds":            "name,lat,lon,radius\nSüd,\"1°30'00.0\"\"N\",\"2°30'00.0\"\"W\",1500\n",
		"primes":             "name;lat;lon;radius\nSüd;1º 29′ 59,9″ N;-2° 29’ 59,9’’;1500\n",
		"minutes":            "name,lat,lon,radius\nSüd,N 01 30.000,W002°30.000',1500\n",
		"colons":             "name,lat,lon,radius\nSüd,1:30:00,-2:30:00,1500\n",
		"one cell":           "Coordinates\nName,Coordinates,Radius\nlater,,\nSüd,\"1.5, -2.5\",1500\n",
		"a pair with commas": "Name;Koordinaten;Radius\nSüd;1,5 -2,5;1500\n",
		"an unquoted pair":   "Name;Coordinates;Radius\nSüd;1.5, -2.5;1500\n",
		"a pair in brackets": "name,Location 1,radius\nSüd,\"(1.5,-2.5)\",1500\n",
		"longitude first":    "name,Lon/Lat,radius\nSüd,\"-2.5,1.5\",1500\n",
		"a pair by letters":  "name,GPS,radius\nSüd,2° 30' W 1° 30' N,1500\n",
		"PostGIS":            "name,geom,radius\nSüd,SRID=4258;POINT(-2.5 1.5),1500\n",
		"QGIS points":        "X,Y,name,radius\n-2.5,1.5,Süd,1500.000\n",
		"QGIS polygons":      "WKT,name\n\"MULTIPOLYGON Z (((-2.51 1.49 0,-2.49 1.49 0,-2.49 1.513 0,-2.51 1.513 0)))\",Süd\n,none\n",
		"a WKT line":         "name;geometry;radius_m\nSüd;LineString (-3 1.5, -2 1.5);1500\n",
		"a collection":       "wkt_geom\tname\tradius_m\nGEOMETRYCOLLECTION(POLYGON EMPTY,MULTIPOINT((9 9),(-2.5 1.5)))\tSüd\t1500\n",
	} {
		t.Run(name, func(t *testing.T) {
			ix := parse(t, "site.csv", text).Index
			if in, out := zonesAt(ix, -2.5, 1.512), zonesAt(ix, -2.5, 1.514); in != "site/Süd" || out != "" {
				t.Errorf("inside: %q, outside: %q", in, out)
			}
		})
	}
}

// Excel's plain "CSV" is in the locale's code page. That matters only in text that events carry.
func TestCSVInACodePage(t *testing.T) {
	ix := parse(t, "site.csv", "Pl\xe4tze\r\nName;Lat (\xb0);Lon (\xb0);Radius;Gr\xf6\xdfe\r\nyard;1,5\xb0 N;2,5\xb0W;1\xa0500;\r\n").Index
	if in := zonesAt(ix, -2.5, 1.5); in != "site/yard" {
		t.Errorf("inside: %q", in)
	}
}

func TestCSVProperties(t *testing.T) {
	zone := onlyZone(t, parse(t, "a.csv", "name;lat;lon;radius;margin_m;note;empty\na;1,5;1,5;9;2,5;\"say \"\"hi\"\"\";\n"))
	if want := `{"name":"a","radius":"9","margin_m":"2.5","note":"say \"hi\""}`; string(zone.Properties) != want || *zone.MarginM != 2.5 {
		t.Errorf("got %s", zone.Properties)
	}
}

func TestCSVRefusals(t *testing.T) {
	const top = "Sites\nname,lat,lon,radius_m\n\n"
	for text, want := range map[string]string{
		top + "shed,1,east,5":                      `line 4: zone "shed": "lon" is "east"`,
		top + "a,1,2,5\nb,3,4,5\nTotal,4,6,10":     "line 6: zone \"Total\": it adds up",
		top + "shed,,1,5":                          `line 4: zone "shed": "lat" is ""`,
		top + "shed,,,5":                           "no feature has coordinates",
		top + "shed,52°61,1,5":                     "decimal degrees",
		top + "shed,52.5°31,1,5":                   "decimal degrees",
		top + "shed,52°31'',1,5":                   "decimal degrees",
		"name;coordinates\na;1.5, 1.5\nb;45,51":    "write both coordinates",
		"name;coordinates\na;122.5, 37.5":          `"lon/lat"`,
		"name;coordinates\na;1.5 N 1.5 N":          "decimal degrees",
		"name;GPS;radius\na;1.5, 1.5;1,500":        "a fraction or thousands",
		"name,location\na,\"12, High St\"":         "no row is a header",
		"WKT\nSRID=3857;POINT(1 1)":                "ST_Transform",
		top + "shed,52.516.300,1,5":                "decimal degrees",
		top + "shed,-1 S,1,5":                      "decimal degrees",
		top + "shed,1,5,2,5,50":                    "more cells than the header",
		top + "shed,122,37,5":                      "swap the titles",
		top + "shed,1.5,1.5,\"1,500\"":             "a fraction or thousands",
		top + "shed,1,1,2 km":                      `radius_m is "2 km"`,
		top + "\"shed,1,1,5\nyard,1,1,5":           "line 4: a quote",
		top + "S\xfcd,1,1,5":                       `line 4: "S?d" is not UTF-8`,
		top + "shed,1 \xde,1,5":                    "decimal degrees",
		"Name;Breitengrad;L\xe4ngengrad\na;1;1":    "CSV UTF-8",
		"name,lat,lon,promie\xf1\na,1,1,5":         "CSV UTF-8",
		"name,lat,Long (°W),radius\na,1,1,5":       "could be east or west",
		"name,lat,lon,rayon (km)\na,1,1,5":         "may not be a radius in metres",
		"\"a\nb\",lat,lon\na,1,x":                  "line 3: ",
		top + "shed,1,1,":                          "no radius",
		"name;lat;lon;radius\na;1,5;1,5;1.500":     "a fraction or thousands",
		"name,lat,lon,radius (km)\na,1,1,5":        "may not be a radius in metres",
		"from lat,from lon,to lat,to lon\n1,1,2,2": "could be in",
		"name,address\na,b":                        "no row is a header",
		"WKT\n\"POLYGON ((0 0, 1 0, 1 1)\"":        "WKT cannot be read",
		"WKT\n\"POLYGON ((0,5 0,5, 1,5 0,5))\"":    "WKT cannot be read",
	} {
		_, err := read(t, "site.csv", text)
		wantError(t, err, want)
	}
}

func TestAngleKeepsItsSignBelowOneDegree(t *testing.T) {
	if got, ok := parseAngle(`-0°7'30"`); !ok || got != -0.125 {
		t.Errorf("got %g", got)
	}
}
