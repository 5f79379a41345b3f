#include "base/intrusive_list.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <string>

namespace ndverbs::base {
namespace {

struct Letter {
  explicit Letter(char letter) : name(letter) {}

  char name;
  IntrusiveList<Letter>::Node node{*this};
  IntrusiveList<Letter>::Node other_node{*this};
};

std::string spelling(const IntrusiveList<Letter>& list) {
  std::string names;
  for (const Letter& letter : list) names += letter.name;
  EXPECT_EQ(list.size(), names.size());
  return names;
}

TEST(IntrusiveList, AnItemLeavesOneListAndStaysInAnother) {
  Letter letters[]{Letter('a'), Letter('b'), Letter('c')};
  IntrusiveList<Letter> forward;
  IntrusiveList<Letter> backward;
  for (Letter& letter : letters) {
    forward.push_back(letter.node);
    backward.push_front(letter.other_node);
  }
  letters[1].node.unlink();
  letters[1].node.unlink();
  EXPECT_EQ(spelling(forward), "ac");
  letters[2].node.unlink();
  forward.push_back(letters[1].node);
  EXPECT_EQ(forward.pop_front().name, 'a');
  EXPECT_EQ(spelling(forward), "b");
  EXPECT_EQ(spelling(backward), "cba");
  for (Letter& letter : backward) letter.other_node.unlink();
  EXPECT_TRUE(backward.empty());
}

TEST(IntrusiveList, AnItemOrItsListMayBeDestroyedFirst) {
  Letter outer('a');
  {
    IntrusiveList<Letter> list;
    std::optional<Letter> inner('b');
    list.push_back(inner->node);
    list.push_back(outer.node);
    inner.reset();
    EXPECT_EQ(spelling(list), "a");
  }
  EXPECT_FALSE(outer.node.is_linked());
}

}  // namespace
}  // namespace ndverbs::base
