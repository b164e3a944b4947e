typedef struct latLong {
    float lat;
    float lng;
} LatLong;

kernel void NearestNeighbor(global const LatLong *locations, global float *distances, const int numRecords,
                            const float lat, const float lng) {
    size_t id = get_global_id(0);
    if (id < numRecords) distances[id] = hypot(lat - locations[id].lat, lng - locations[id].lng);
}
