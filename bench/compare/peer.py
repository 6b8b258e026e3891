"""The geofence script that people write today, with shapely's index and prepared geometries.

usage: peer.py ZONES BROKER_PORT serial DEVICE | gpsd PORT [JOURNAL]

With JOURNAL, events are appended to that file and synced before they are published.
"""
import json
import os
import socket
import sys
import warnings

import paho.mqtt.client as mqtt
from shapely.geometry import Point, shape
from shapely.prepared import prep
from shapely.strtree import STRtree


def from_serial(device):
    import pynmea2
    import serial

    for line in serial.Serial(device, 115200):
        if line[3:6] == b"GGA":
            gga = pynmea2.parse(line.decode())
            yield gga.longitude, gga.latitude


def from_gpsd(port):
    import gps

    for report in gps.gps(host="127.0.0.1", port=port, mode=gps.WATCH_ENABLE):
        if report["class"] == "TPV" and "lat" in report:
            yield report["lon"], report["lat"]


def main(layer, broker_port, source, address, journal=None):
    warnings.simplefilter("ignore")
    with open(layer) as file:
        features = json.load(file)["features"]
    shapes = [shape(f["geometry"]) for f in features]
    zones = [(f["properties"]["name"], prep(s)) for f, s in zip(features, shapes)]
    tree = STRtree(shapes)
    candidates = getattr(tree, "query_items", tree.query)  # positions, in shapely 1.8 and 2
    broker = mqtt.Client()
    broker.connect("127.0.0.1", int(broker_port))
    broker.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    broker.loop_start()
    inside = set()
    journal = journal and os.open(journal, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for lon, lat in {"serial": from_serial, "gpsd": from_gpsd}[source](address):
        point = Point(lon, lat)
        now = {zones[i][0] for i in candidates(point) if zones[i][1].intersects(point)}
        events = [(kind, json.dumps({"type": kind, "zone": name, "lon": lon, "lat": lat}))
                  for kind, names in (("exit", inside - now), ("enter", now - inside)) for name in names]
        if journal and events:
            os.write(journal, "".join(text + "\n" for _, text in events).encode())
            os.fdatasync(journal)
        for kind, text in events:
            broker.publish(f"bench/{kind}", text, qos=1)
        inside = now


main(*sys.argv[1:])
