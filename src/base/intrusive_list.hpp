// A doubly linked list whose nodes are members of its items. Nothing allocates or throws, and
// every operation but destroying a list takes constant time.
#pragma once

#include <cstddef>

#include "base/assert.hpp"

namespace ndverbs::base {

// The list does not own its items. An item has one Node for each list that it can be in at the same
// time. Either a node or its list may be destroyed first.
template <class Item>
class IntrusiveList {
 public:
  class Node {
   public:
    explicit Node(Item& item) noexcept : item_(item) {}
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    ~Node() { unlink(); }

    bool is_linked() const noexcept { return list_ != nullptr; }

    // Takes the node out of whichever list it is in, if any.
    void unlink() noexcept {
      if (list_ != nullptr) list_->remove(*this);
    }

   private:
    friend IntrusiveList;

    Item& item_;
    IntrusiveList* list_ = nullptr;
    Node* previous_ = nullptr;
    Node* next_ = nullptr;
  };

  // It reads one node ahead, so a loop may unlink or destroy the current item, but no other.
  class Iterator {
   public:
    explicit Iterator(Node* node) noexcept
        : node_(node), next_(node != nullptr ? node->next_ : nullptr) {}
    Item& operator*() const noexcept { return node_->item_; }
    Iterator& operator++() noexcept { return *this = Iterator(next_); }
    bool operator==(const Iterator& other) const noexcept { return node_ == other.node_; }

   private:
    Node* node_;
    Node* next_;
  };

  IntrusiveList() = default;
  IntrusiveList(const IntrusiveList&) = delete;
  IntrusiveList& operator=(const IntrusiveList&) = delete;
  ~IntrusiveList() {
    while (!empty()) pop_front();
  }

  bool empty() const noexcept { return first_ == nullptr; }
  std::size_t size() const noexcept { return size_; }
  Iterator begin() const noexcept { return Iterator(first_); }
  Iterator end() const noexcept { return Iterator(nullptr); }

  Item& front() const noexcept {
    NDVERBS_ASSERT(!empty());
    return first_->item_;
  }

  Item& pop_front() noexcept {
    Item& item = front();
    remove(*first_);
    return item;
  }

  void push_front(Node& node) noexcept { insert(node, nullptr, first_); }
  void push_back(Node& node) noexcept { insert(node, last_, nullptr); }

 private:
  void insert(Node& node, Node* previous, Node* next) noexcept {
    NDVERBS_ASSERT(!node.is_linked());
    node.list_ = this;
    node.previous_ = previous;
    node.next_ = next;
    (previous != nullptr ? previous->next_ : first_) = &node;
    (next != nullptr ? next->previous_ : last_) = &node;
    ++size_;
  }

  void remove(Node& node) noexcept {
    (&node == first_ ? first_ : node.previous_->next_) = node.next_;
    (&node == last_ ? last_ : node.next_->previous_) = node.previous_;
    node.list_ = nullptr;
    --size_;
  }

  Node* first_ = nullptr;
  Node* last_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace ndverbs::base
