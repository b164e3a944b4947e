// Copies and memsets, which wait for the device only where the manual's "API synchronization behavior" says so.
#include <stdlib.h>
#include <string.h>

#include "driver.h"

namespace kernelwright::driver {
namespace {

enum class Place { device, managed, page_locked, pageable };

struct Shape {
    u64 width, height, depth;
};

// One end of a copy.
struct Side {
    Address start;
    u64 pitch, rows_per_slice;
    Place place;

    Address row(u64 y, u64 z) const { return start + (z * rows_per_slice + y) * pitch; }
    bool is_host() const { return place == Place::page_locked || place == Place::pageable; }
};

// In floating point it cannot overflow, and it is exact for any size that could be allocated.
u64 span_of(const Side &side, const Shape &shape) {
    double rows_before_last = double(shape.depth - 1) * side.rows_per_slice + (shape.height - 1);
    double span = rows_before_last * side.pitch + shape.width;
    return span < 0x1p53 ? u64(span) : ~0ull;
}

// Checks the range, and finds the side's place.
CUresult locate(Side &side, CUmemorytype type, const Shape &shape, const char *role) {
    REQUIRE(type != CU_MEMORYTYPE_ARRAY, NOT_SUPPORTED, "The virtual GPU has no arrays.");
    REQUIRE(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED, INVALID_VALUE, "Unknown type of memory.");
    const u64 span = span_of(side, shape);
    Extent extent = {};
    if (is_on_device(side.start)) {
        REQUIRE(type != CU_MEMORYTYPE_HOST, INVALID_VALUE, "The %s should be on the host, but is on the device.", role);
        side.place = Place::device;
        extent = allocation_at(side.start);
    } else if (const Allocation *allocation = allocation_holding(side.start)) {
        side.place = allocation->kind == Kind::managed ? Place::managed : Place::page_locked;
        extent = {allocation->start, allocation->size};
    } else if (type != CU_MEMORYTYPE_DEVICE && side.start && !is_on_device(span)) {
        side.place = Place::pageable;
        return CUDA_SUCCESS;
    }
    REQUIRE(extent.start, INVALID_VALUE, "The %s, at %#llx, is in no allocation.", role, side.start);
    const u64 offset = side.start - extent.start;
    REQUIRE(offset <= extent.size && span <= extent.size - offset, INVALID_VALUE,
            "The %s is %llu bytes at offset %llu of an allocation of %llu bytes.", role, span, offset, extent.size);
    return CUDA_SUCCESS;
}

// Both are null if the memory was freed while the work waited.
char *host_bytes(Address start, u64 size, Place place) {
    return place == Place::pageable || allocation_holding(start, size) ? reinterpret_cast<char *>(start) : nullptr;
}

char *writable(Address start, u64 size, Place place) {
    return place == Place::device ? to_write(start, size) : host_bytes(start, size, place);
}

const char *readable(Address start, u64 size, Place place) {
    return place == Place::device ? to_read(start, size) : host_bytes(start, size, place);
}

void report_freed(const Lane &lane) {
    constexpr char MESSAGE[] = "Memory was freed before a queued copy or memset of it ran.";
    record_host_fault(MESSAGE);
    poison(lane.context, CUDA_ERROR_ILLEGAL_ADDRESS, MESSAGE);
}

struct Copy : Work {
    Side to, from;
    Shape shape;
    char *staged = nullptr;

    ~Copy() override { free(staged); }

    // The caller may reuse pageable memory as soon as its call returns.
    bool stage() {
        const u64 span = span_of(from, shape);
        if (!(staged = static_cast<char *>(malloc(span)))) return false;
        from.start = reinterpret_cast<Address>(memcpy(staged, reinterpret_cast<void *>(from.start), span));
        return true;
    }

    // A target that was never written stays so, and whoever reads it is found then.
    bool hides_unwritten_bytes(Address target, Address source) const {
        if (from.place != Place::device || is_written(source, shape.width)) return false;
        return to.place != Place::device || is_written(target, shape.width);
    }

    bool copy_row(Address target, Address source) const {
        if (is_recording() && hides_unwritten_bytes(target, source))
            record_unwritten_copy("A copy reads bytes of an allocation that were never written.");
        if (to.place == Place::device && from.place == Place::device) return copy(target, source, shape.width);
        const char *bytes = readable(source, shape.width, from.place);
        char *room = writable(target, shape.width, to.place);
        return bytes && room && memmove(room, bytes, shape.width);
    }

    void run() override {
        for (u64 z = 0; z < shape.depth; z++)
            for (u64 y = 0; y < shape.height; y++)
                if (!copy_row(to.row(y, z), from.row(y, z))) return report_freed(lane);
    }
};

struct Fill : Work {
    Side to;
    Shape shape;
    u32 value, value_bytes;

    void run() override {
        for (u64 y = 0; y < shape.height; y++) {
            char *row = writable(to.row(y, 0), shape.width, to.place);
            if (!row) return report_freed(lane);
            memcpy(row, &value, value_bytes);
            for (u64 done = value_bytes; done < shape.width; done *= 2)
                memcpy(row + done, row, done < shape.width - done ? done : shape.width - done);
        }
    }
};

bool host_waits(Manner manner, const Side &to, const Side &from) {
    if (to.place == Place::pageable || (to.is_host() && from.is_host())) return true;
    return manner == Manner::plain && (to.place != Place::device || from.place != Place::device);
}

CUresult copy_box(const Lane &lane, Manner manner, Side to, CUmemorytype to_type, Side from, CUmemorytype from_type,
                  const Shape &shape) {
    if (!shape.width || !shape.height || !shape.depth) return CUDA_SUCCESS;
    TRY(locate(to, to_type, shape, "destination"));
    TRY(locate(from, from_type, shape, "source"));
    Copy *work = new Copy;
    work->to = to;
    work->from = from;
    work->shape = shape;
    if (host_waits(manner, to, from) || (from.place == Place::pageable && !work->stage()))
        return submit_and_wait(lane, work);
    return submit(lane, work);
}

CUresult check_pitch(u64 pitch, u64 x, const Shape &shape) {
    if (shape.height <= 1 && shape.depth <= 1) return CUDA_SUCCESS;
    REQUIRE(pitch <= MAX_PITCH && x <= pitch && shape.width <= pitch - x, INVALID_VALUE,
            "A pitch of %llu bytes does not suit rows of %llu bytes at offset %llu.", pitch, shape.width, x);
    return CUDA_SUCCESS;
}

// Moves a side's start to the corner of the box.
CUresult move_to_corner(Side &side, u64 x, u64 y, u64 z, const Shape &shape) {
    TRY(check_pitch(side.pitch, x, shape));
    REQUIRE(shape.depth <= 1 || (y <= side.rows_per_slice && shape.height <= side.rows_per_slice - y), INVALID_VALUE,
            "Slices of %llu rows are too low for %llu rows from row %llu.", side.rows_per_slice, shape.height, y);
    side.start = side.row(y, z) + x;
    return CUDA_SUCCESS;
}

Address start_of(CUmemorytype type, const void *on_host, CUdeviceptr on_device) {
    return type == CU_MEMORYTYPE_HOST ? reinterpret_cast<Address>(on_host) : on_device;
}

}  // namespace

CUresult copy_bytes(CUstream stream, Manner manner, Address to, CUmemorytype to_type, Address from,
                    CUmemorytype from_type, u64 size) {
    ENTER();
    Lane lane;
    TRY(find_lane(stream, lane));
    return copy_box(lane, manner, {to}, to_type, {from}, from_type, {size, 1, 1});
}

CUresult copy_3d(CUstream stream, Manner manner, const CUDA_MEMCPY3D *request) {
    ENTER();
    Lane lane;
    TRY(find_lane(stream, lane));
    REQUIRE_GIVEN(request);
    const CUDA_MEMCPY3D &box = *request;
    const Shape shape = {box.WidthInBytes, box.Height, box.Depth};
    Side to = {start_of(box.dstMemoryType, box.dstHost, box.dstDevice), box.dstPitch, box.dstHeight};
    Side from = {start_of(box.srcMemoryType, box.srcHost, box.srcDevice), box.srcPitch, box.srcHeight};
    TRY(move_to_corner(to, box.dstXInBytes, box.dstY, box.dstZ, shape));
    TRY(move_to_corner(from, box.srcXInBytes, box.srcY, box.srcZ, shape));
    return copy_box(lane, manner, to, box.dstMemoryType, from, box.srcMemoryType, shape);
}

CUresult copy_2d(CUstream stream, Manner manner, const CUDA_MEMCPY2D *request) {
    if (!request) return copy_3d(stream, manner, nullptr);
    CUDA_MEMCPY3D box = {};
    box.srcMemoryType = request->srcMemoryType, box.dstMemoryType = request->dstMemoryType;
    box.srcHost = request->srcHost, box.dstHost = request->dstHost;
    box.srcDevice = request->srcDevice, box.dstDevice = request->dstDevice;
    box.srcPitch = request->srcPitch, box.dstPitch = request->dstPitch;
    box.srcXInBytes = request->srcXInBytes, box.dstXInBytes = request->dstXInBytes;
    box.srcY = request->srcY, box.dstY = request->dstY;
    box.WidthInBytes = request->WidthInBytes, box.Height = request->Height, box.Depth = 1;
    return copy_3d(stream, manner, &box);
}

CUresult fill(CUstream stream, Manner manner, Address start, u32 value, u32 value_bytes, u64 width, u64 height,
              u64 pitch) {
    ENTER();
    Lane lane;
    TRY(find_lane(stream, lane));
    if (!width || !height) return CUDA_SUCCESS;
    REQUIRE((start | pitch) % value_bytes == 0, INVALID_VALUE, "The rows are not aligned to %u bytes.", value_bytes);
    Shape shape = {0, height, 1};
    if (__builtin_mul_overflow(width, value_bytes, &shape.width)) shape.width = ~0ull;
    Side to = {start, pitch};
    TRY(check_pitch(pitch, 0, shape));
    TRY(locate(to, CU_MEMORYTYPE_DEVICE, shape, "destination"));
    Fill *work = new Fill;
    work->to = to;
    work->shape = shape;
    work->value = value;
    work->value_bytes = value_bytes;
    return manner == Manner::plain && to.place != Place::device ? submit_and_wait(lane, work) : submit(lane, work);
}

}  // namespace kernelwright::driver
