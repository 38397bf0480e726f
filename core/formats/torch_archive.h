#pragma once

// What torch.save writes is a zip whose members are not compressed. They all lie in one folder:
//
//   data.pkl    the saved object as a pickle. A tensor in it names a storage, an offset, a shape and strides
//   data/KEY    the bytes of each storage
//   byteorder   "little" or "big"
//
// The zip's list of members is at its end. A .distcp file is many such zips, one after the other.

#include "core/base/dtype.h"
#include "core/formats/pickle.h"
#include "core/formats/zstd_frame.h"

#include <functional>
#include <map>

namespace shardscope {

/// Where an archive keeps the elements of one tensor.
struct ArchivedTensor {
    DType dtype;
    Shape shape;
    /// In elements. Empty if the order is row-major.
    Shape strides;
    /// From the first element to the last. In a packed archive, these are offsets in the unpacked bytes.
    Range bytes;
};

/// The zip that torch.save writes, within a range of a file. Every failure is an InputError.
class TorchArchive {
public:
    /// `packed` says that the range is a zstd frame around the zip. The file must outlive the archive.
    TorchArchive(const InputFile& file, Range range, bool packed);

    /// The bytes of data.pkl.
    std::string pickled();
    /// `value` is from this archive's pickle. None unless it is a plain tensor.
    std::optional<ArchivedTensor> tensorOf(PickleValue value);
    std::string bytesAt(Range range);
    /// The folder of its members. torch.save names it after the file.
    const std::string& folder() const { return m_folder; }

    /// Reads every member that records a CRC-32. `visit` gets the recorded one and the computed one.
    void forEachChecksum(const std::function<void(std::uint32_t, std::uint32_t)>& visit,
                         const std::function<void(Index offset)>& report);

private:
    struct Member {
        Index header = 0;
        Index size = 0;
        std::uint32_t crc = 0;
    };

    void readDirectory();
    Range dataOf(std::string_view name);

    const InputFile& m_file;
    std::optional<ZstdFrame> m_frame;
    Range m_range;
    std::string m_folder;
    /// By their names without the archive's folder.
    std::map<std::string, Member, std::less<>> m_members;
};

/// The type that a global such as torch.bfloat16 names. Throws InputError.
DType torchType(PickleValue global);
/// Throws InputError unless the lengths are from 0 up, and their product fits.
Index torchElements(const Shape& shape);

} // namespace shardscope
