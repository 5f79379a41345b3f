#include <cerrno>
#include <complex>

#include "network.hpp"

namespace ndverbs::rdm {
namespace {

constexpr unsigned kInt32 = 4;
constexpr unsigned kFloat = 8;
constexpr unsigned kComplexFloat = 10;
constexpr unsigned kLongDouble = 12;

// The ops are given by their numbers on the wire, so that a change to AtomicOp shows.
struct Row {
  unsigned op;
  int old, operand, compare, result;
};

constexpr Row kRows[]{
    {0, 6, 3, 0, 3},  {0, 3, 6, 0, 3},  {1, 6, 3, 0, 6},  {1, 3, 6, 0, 6},     {2, 6, 3, 0, 9},
    {3, 6, 3, 0, 18}, {4, 0, 3, 0, 1},  {4, 0, 0, 0, 0},  {5, 6, 1, 0, 1},     {5, 6, 0, 0, 0},
    {6, 6, 3, 0, 7},  {7, 6, 3, 0, 2},  {8, 6, 3, 0, 0},  {8, 6, 0, 0, 1},     {9, 6, 3, 0, 5},
    {10, 6, 3, 0, 6}, {11, 6, 3, 0, 3}, {12, 6, 3, 6, 3}, {12, 6, 3, 5, 6},    {13, 6, 3, 6, 6},
    {13, 6, 3, 5, 3}, {14, 6, 3, 5, 3}, {14, 6, 3, 6, 3}, {14, 6, 3, 7, 6},    {15, 6, 3, 5, 3},
    {15, 6, 3, 6, 6}, {15, 6, 3, 7, 6}, {16, 6, 3, 5, 6}, {16, 6, 3, 6, 3},    {16, 6, 3, 7, 3},
    {17, 6, 3, 5, 6}, {17, 6, 3, 6, 6}, {17, 6, 3, 7, 3}, {18, 12, 10, 6, 10}, {18, 5, 10, 6, 3},
};

template <class T>
std::string number_as(int value) {
  return text_of(static_cast<T>(value));
}

template <class T>
std::string complex_as(int value) {
  return number_as<T>(value) + number_as<T>(0);
}

// In the order of the datatypes' numbers.
constexpr std::string (*kEncoders[])(int){
    number_as<std::int8_t>,   number_as<std::uint8_t>,  number_as<std::int16_t>,
    number_as<std::uint16_t>, number_as<std::int32_t>,  number_as<std::uint32_t>,
    number_as<std::int64_t>,  number_as<std::uint64_t>, number_as<float>,
    number_as<double>,        complex_as<float>,        complex_as<double>};

bool is_defined(unsigned datatype, unsigned op) {
  const bool is_bitwise = op == 6 || op == 7 || op == 9 || op == 18;
  const bool needs_order = op <= 1 || (op >= 14 && op <= 17);
  return datatype < kLongDouble && op <= 18 && (!is_bitwise || datatype < kFloat) &&
         (!needs_order || datatype < kComplexFloat);
}

TEST(AtomicTable, HasEachOpForItsDatatypesAndCalls) {
  for (unsigned datatype = 0; datatype < 16; ++datatype) {
    for (unsigned op = 0; op < 20; ++op) {
      SCOPED_TRACE(testing::Message() << "datatype " << datatype << ", op " << op);
      const std::size_t size = is_defined(datatype, op) ? kEncoders[datatype](0).size() : 0;
      EXPECT_EQ(atomic_element_size(Operation::kAtomic, datatype, op),
                op < 12 && op != 10 ? size : 0);
      EXPECT_EQ(atomic_element_size(Operation::kFetch, datatype, op), op < 12 ? size : 0);
      EXPECT_EQ(atomic_element_size(Operation::kCompare, datatype, op), op >= 12 ? size : 0);
      EXPECT_EQ(atomic_element_size(Operation::kTagged, datatype, op), 0U);
    }
  }
}

class Atomics : public testing::Test {
 protected:
  // Returns a job whose bytes are the old values. The sizes of the targets are in elements.
  Job& run(Operation operation, unsigned datatype, unsigned op,
           std::initializer_list<RemoteBuffer> targets, std::string operands,
           std::string compares = {}) {
    Job& job = origin_.new_job(std::string(operands.size(), '-'));
    RequestPtr request = origin_.engine.make_request(operation, &job);
    if (op != 10) request->buffers.add(operands.data(), operands.size());
    if (operation == Operation::kCompare) request->compares.add(compares.data(), compares.size());
    if (operation != Operation::kAtomic) request->results.add(job.bytes.data(), job.bytes.size());
    request->remote = {};
    std::ranges::copy(targets, request->remote.buffers.begin());
    request->tag = datatype | op << 8 | targets.size() << 16;
    origin_.transmit(target_, std::move(request));
    link_.settle();
    EXPECT_EQ(job.completions, 1);
    EXPECT_EQ(target_.peer(origin_)->unexpected_bytes, 0U);
    return job;
  }

  RemoteBuffer elements(std::string& bytes, std::size_t count) {
    RemoteBuffer buffer = target_.expose(bytes);
    buffer.size = count;
    return buffer;
  }

  std::string result_of(unsigned datatype, unsigned op, std::string old,
                        const std::string& operand) {
    run(Operation::kAtomic, datatype, op, {elements(old, 1)}, operand);
    return old;
  }

  Node origin_;
  Node target_;
  Link link_{origin_, target_};
};

TEST_F(Atomics, GiveTheTablesValues) {
  for (unsigned datatype = 0; datatype < kLongDouble; ++datatype) {
    const auto encode = kEncoders[datatype];
    for (const Row& row : kRows) {
      if (!is_defined(datatype, row.op)) continue;
      SCOPED_TRACE(testing::Message() << "datatype " << datatype << ", op " << row.op);
      std::string memory = encode(row.old);
      const Job& job = run(row.op < 12 ? Operation::kFetch : Operation::kCompare, datatype, row.op,
                           {elements(memory, 1)}, encode(row.operand), encode(row.compare));
      EXPECT_EQ(job.bytes, encode(row.old));
      EXPECT_EQ(memory, encode(row.result));
    }
  }
}

TEST_F(Atomics, KnowWhichIntegersAreSigned) {
  for (unsigned datatype = 0; datatype < kFloat; ++datatype) {
    const auto encode = kEncoders[datatype];
    EXPECT_EQ(result_of(datatype, 0, encode(1), encode(-1)), encode(datatype % 2 == 0 ? -1 : 1));
    EXPECT_EQ(result_of(datatype, 3, encode(-1), encode(-1)), encode(1));
  }
  EXPECT_EQ(result_of(kInt32, 2, text_of(INT32_MAX), text_of(1)), text_of(INT32_MIN));
}

TEST_F(Atomics, MultiplyComplexNumbers) {
  using Complex = std::complex<float>;
  EXPECT_EQ(result_of(kComplexFloat, 3, text_of(Complex(1, 2)), text_of(Complex(3, 4))),
            text_of(Complex(-5, 10)));
}

TEST_F(Atomics, SpreadOverSeveralTargets) {
  std::string first = "ab";
  std::string second = "cde";
  const Job& job =
      run(Operation::kCompare, 1, 12, {elements(first, 2), elements(second, 3)}, "VWXYZ", "a.c.e");
  EXPECT_EQ(job.bytes, "abcde");
  EXPECT_EQ(first + second, "VbXdZ");
}

TEST_F(Atomics, FitTheLargestRequest) {
  constexpr std::size_t kSize = 16'288;
  std::string memory = payload(kSize, 1);
  EXPECT_TRUE(run(Operation::kFetch, 1, 11, {elements(memory, kSize)}, payload(kSize, 2)).bytes ==
              payload(kSize, 1));
  EXPECT_TRUE(memory == payload(kSize, 2));
}

TEST_F(Atomics, ARefusalChangesNothingAndKeepsTheConnection) {
  std::string memory(16, 'm');
  const RemoteBuffer one = elements(memory, 1);
  EXPECT_EQ(run(Operation::kAtomic, 1, 11, {one, {one.address, 1, 99}}, "xx").error, EACCES);
  EXPECT_EQ(run(Operation::kAtomic, 7, 11, {elements(memory, 3)}, payload(24)).error, EACCES);
  EXPECT_EQ(run(Operation::kFetch, kLongDouble, 11, {one}, payload(16)).error, EACCES);
  target_.allows_writes = false;
  EXPECT_EQ(run(Operation::kFetch, 1, 11, {one}, "x").error, EACCES);
  EXPECT_EQ(run(Operation::kFetch, 1, 10, {one}, "x").bytes, "m");
  EXPECT_EQ(memory, std::string(16, 'm'));
}

}  // namespace
}  // namespace ndverbs::rdm
